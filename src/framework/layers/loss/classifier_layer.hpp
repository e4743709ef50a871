// The base of layers that compare scores (bottom 0) with a class label for each position (bottom 1).
#pragma once

#include <string_view>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// From loss_param. `usual` applies if it states neither `normalization` nor `normalize`.
LossDivisor DivisorOf(const caffe::LossParameter& fields, caffe::LossParameter::NormalizationMode usual,
                      std::int64_t batch, std::int64_t positions);

// From any message that has an `ignore_label`.
template <class Fields>
IgnoredLabel IgnoredLabelOf(const Fields& fields) {
  return {fields.has_ignore_label(), fields.ignore_label()};
}

class ClassifierLayer : public PortableLayer {
 public:
  bool HasGradient(int bottom) const override { return bottom == 0; }

 protected:
  // The scores' lines along the class axis, once it is checked that each has a label.
  Lines LinesOfScores(const Blobs& bottom, std::string_view axis_field, int axis) const;
  ClassLabels Labels(Device device, const Blobs& bottom, std::int64_t classes, IgnoredLabel ignored) const;
};

}  // namespace framework
