// Each kind of section has a function that adds the layers of builder.section(), and returns the size of their top.
#pragma once

#include <string>
#include <string_view>

#include "framework/families/darknet/cfg/net_builder.hpp"

namespace framework::darknet {

// activations.cpp
// Applies the section's activation to builder.LastTop(), in place.
void AddActivation(NetBuilder& builder, std::string_view fallback);
// Returns the section's activation for a recurrent layer, which takes only the usual ones.
caffe::ConvLSTMParameter::Activation RecurrentActivation(const Section& section, std::string_view fallback);
FeatureMap AddActivationSection(NetBuilder& builder);

// learnable_sections.cpp
FeatureMap AddConvolutional(NetBuilder& builder);
FeatureMap AddConnected(NetBuilder& builder);
FeatureMap AddLocal(NetBuilder& builder);
FeatureMap AddBatchNorm(NetBuilder& builder);
FeatureMap AddConvLstm(NetBuilder& builder);
FeatureMap AddCrnn(NetBuilder& builder);

// parameterless_sections.cpp
FeatureMap AddPool(NetBuilder& builder);
FeatureMap AddAveragePool(NetBuilder& builder);
FeatureMap AddDropout(NetBuilder& builder);
FeatureMap AddUpsample(NetBuilder& builder);
FeatureMap AddReorg(NetBuilder& builder);
FeatureMap AddCrop(NetBuilder& builder);
FeatureMap AddEmpty(NetBuilder& builder);
// Multiplies a blob by `factor`, and returns the name of the result.
std::string AddScaled(NetBuilder& builder, const std::string& bottom, float factor);

// A section's strides. With antialiasing the section itself takes every cell, and a blur after it takes the strides.
class Strides {
 public:
  explicit Strides(const Section& section);

  int both() const { return both_; }
  int y() const { return blur_ != 0 ? 1 : y_; }
  int x() const { return blur_ != 0 ? 1 : x_; }
  // Returns the name of the blob that the section's own layers are to write.
  std::string TopName(const NetBuilder& builder) const { return builder.Name(blur_ != 0 ? "sharp" : ""); }
  // Adds any blur after that blob, which has the given size, and returns the size of the section's top.
  FeatureMap Finish(NetBuilder& builder, FeatureMap sharp) const;

 private:
  int both_;
  int y_;
  int x_;
  int blur_;
};

// joining_sections.cpp
FeatureMap AddRoute(NetBuilder& builder);
FeatureMap AddShortcut(NetBuilder& builder);
FeatureMap AddSam(NetBuilder& builder);
FeatureMap AddScaleChannels(NetBuilder& builder);
// Returns the name of a blob that has the channels of `from` from `first` up to `end`.
std::string AddChannels(NetBuilder& builder, const std::string& name, const FeatureMap& from, std::int64_t first,
                        std::int64_t end);

// head_sections.cpp
FeatureMap AddRegion(NetBuilder& builder);
FeatureMap AddYolo(NetBuilder& builder);
FeatureMap AddDetection(NetBuilder& builder);
FeatureMap AddSoftmax(NetBuilder& builder);
FeatureMap AddCost(NetBuilder& builder);
FeatureMap AddContrastive(NetBuilder& builder);
int MaxBoxes(const Section& head);
int Classes(const Section& head);

}  // namespace framework::darknet
