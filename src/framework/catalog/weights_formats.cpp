// The formats in which a net's weights can be loaded and saved.
#include "framework/families/darknet/weights.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "framework/families/mxnet/params_file.hpp"
#include "framework/families/mxnet/weights.hpp"
#include "framework/io/content.hpp"
#include "framework/io/file_formats.hpp"
#include "framework/net/named_weights.hpp"

namespace framework {

namespace fs = std::filesystem;

std::span<const WeightsFormat> WeightsFormats() {
  static const WeightsFormat kFormats[] = {
      {.name = "darknet",
       .extensions = {".weights"},
       .recognizes = darknet::IsWeightsFile,
       .load = darknet::LoadWeights,
       .save = [](const Net& net, const fs::path& file, bool /*with_diffs*/) { darknet::SaveWeights(net, file); }},
      {.name = "params",
       .extensions = {".params"},
       .recognizes = mxnet::IsParamsFile,
       .load = mxnet::LoadWeights,
       .save = mxnet::SaveWeights},
      {.name = "hdf5",
       .extensions = {".h5", ".hdf5"},
       .recognizes = [](const fs::path& file) { return ClassifyFile(file) == Content::kHdf5; },
       .load = LoadWeightsByName,
       .save = SaveHdf5Weights},
      {.name = "caffemodel",
       .recognizes = [](const fs::path& /*file*/) { return true; },
       .load = LoadWeightsByName,
       .save = SaveCaffemodel},
  };
  return kFormats;
}

}  // namespace framework
