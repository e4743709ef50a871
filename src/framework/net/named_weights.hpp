// Loading and saving a net's parameters in Caffe's two formats, which go by the layers' names.
#pragma once

#include <filesystem>

#include "framework/net.hpp"

namespace framework {

// Throws, and changes nothing, if a shape differs or no layer matches.
WeightsReport LoadWeightsByName(const Net& net, const std::filesystem::path& file);

void SaveCaffemodel(const Net& net, const std::filesystem::path& file, bool with_diffs);
void SaveHdf5Weights(const Net& net, const std::filesystem::path& file, bool with_diffs);

}  // namespace framework
