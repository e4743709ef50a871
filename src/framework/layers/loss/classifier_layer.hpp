// The base of layers that compare scores (bottom 0) with a class label for each position (bottom 1).
#pragma once

#include <string_view>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// Returns the normalisation that a loss_param asks for. `default_mode` applies if it states neither `normalization` nor
// `normalize`.
LossDivisor DivisorOf(const caffe::LossParameter& fields, caffe::LossParameter::NormalizationMode default_mode,
                      std::int64_t batch, std::int64_t positions);

// Reads the `ignore_label` of any message that has one.
template <class Fields>
IgnoredLabel IgnoredLabelOf(const Fields& fields) {
  return {fields.has_ignore_label(), fields.ignore_label()};
}

class ClassifierLayer : public PortableLayer {
 public:
  bool HasGradient(int bottom) const override { return bottom == 0; }
  bool TakesClasses(int bottom) const final { return bottom == 1; }

 protected:
  // Returns the lines of the scores along the class axis, after checking that there is a label for each line.
  Lines LinesOfScores(const Blobs& bottom, std::string_view axis_field, int axis) const;
  ClassLabels Labels(Device device, const Blobs& bottom, std::int64_t classes, IgnoredLabel ignored) const;
};

}  // namespace framework
