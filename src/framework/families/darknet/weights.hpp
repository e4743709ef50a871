// A net's parameters in the order of Darknet's weights files. Any net will do whose layers with parameters are those
// that a cfg becomes: Convolution or InnerProduct, with a bias or else with BatchNorm and Scale, and ConvLSTM.
#pragma once

#include <cstdint>
#include <filesystem>

#include "framework/net.hpp"

namespace framework::darknet {

// The file may end between two sections. Throws, and changes nothing, if it ends inside one.
WeightsReport LoadWeights(const Net& net, const std::filesystem::path& file);
void SaveWeights(const Net& net, const std::filesystem::path& file);

// The count of the net's ImageCounter, which is 0 if it has none.
std::uint64_t ImagesSeen(const Net& net);
void SetImagesSeen(const Net& net, std::uint64_t count);

}  // namespace framework::darknet
