// Loads and saves a net's parameters as MXNet's .params, which go by the names in the layers' ParamSpecs.
#pragma once

#include <filesystem>

#include "framework/net.hpp"

namespace framework::mxnet {

// Throws, and changes nothing, if a shape differs or no layer matches.
WeightsReport LoadWeights(const Net& net, const std::filesystem::path& file);
void SaveWeights(const Net& net, const std::filesystem::path& file, bool with_diffs);

}  // namespace framework::mxnet
