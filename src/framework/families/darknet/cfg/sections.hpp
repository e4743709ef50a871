// The translation of each kind of section. It adds the layers of builder.section(), and returns the size of their top.
#pragma once

#include "framework/families/darknet/cfg/net_builder.hpp"

namespace framework::darknet {

// learning_sections.cpp
Features AddConvolutional(NetBuilder& builder);
Features AddConnected(NetBuilder& builder);
Features AddConvLstm(NetBuilder& builder);
void AddActivation(NetBuilder& builder, std::string_view fallback);  // In place, on the section's top.

// plain_sections.cpp
Features AddMaxPool(NetBuilder& builder);
Features AddAveragePool(NetBuilder& builder);
Features AddDropout(NetBuilder& builder);
Features AddSoftmax(NetBuilder& builder);
Features AddRoute(NetBuilder& builder);
Features AddShortcut(NetBuilder& builder);
Features AddUpsample(NetBuilder& builder);
Features AddReorg(NetBuilder& builder);
Features AddSam(NetBuilder& builder);
Features AddScaleChannels(NetBuilder& builder);

// head_sections.cpp
Features AddRegion(NetBuilder& builder);
Features AddYolo(NetBuilder& builder);
int MaxBoxes(const Section& head);
int Classes(const Section& head);

}  // namespace framework::darknet
