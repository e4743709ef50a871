// Each kind of section has a function that adds the layers of builder.section(), and returns the size of their top.
#pragma once

#include "framework/families/darknet/cfg/net_builder.hpp"

namespace framework::darknet {

// learnable_sections.cpp
FeatureMap AddConvolutional(NetBuilder& builder);
FeatureMap AddConnected(NetBuilder& builder);
FeatureMap AddConvLstm(NetBuilder& builder);
void AddActivation(NetBuilder& builder, std::string_view fallback);  // It works in place on the section's top.

// parameterless_sections.cpp
FeatureMap AddMaxPool(NetBuilder& builder);
FeatureMap AddAveragePool(NetBuilder& builder);
FeatureMap AddDropout(NetBuilder& builder);
FeatureMap AddSoftmax(NetBuilder& builder);
FeatureMap AddRoute(NetBuilder& builder);
FeatureMap AddShortcut(NetBuilder& builder);
FeatureMap AddUpsample(NetBuilder& builder);
FeatureMap AddReorg(NetBuilder& builder);
FeatureMap AddSam(NetBuilder& builder);
FeatureMap AddScaleChannels(NetBuilder& builder);

// head_sections.cpp
FeatureMap AddRegion(NetBuilder& builder);
FeatureMap AddYolo(NetBuilder& builder);
int MaxBoxes(const Section& head);
int Classes(const Section& head);

}  // namespace framework::darknet
