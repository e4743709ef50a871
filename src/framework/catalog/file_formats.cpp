#include "framework/io/file_formats.hpp"

#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/weights.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "framework/io/content.hpp"
#include "framework/net/named_weights.hpp"

namespace framework {

namespace fs = std::filesystem;

std::span<const NetFormat> NetFormats() {
  static const NetFormat kFormats[] = {
      {.recognizes = darknet::LooksLikeCfg,
       .parse = [](const std::string& text,
                   const std::string& name) { return darknet::TranslateNet(darknet::ParseCfg(text, name)); },
       .not_a_solver = "is a Darknet cfg, not a solver; train it with caffe darknet detector train"},
      {.recognizes = [](std::string_view /*text*/) { return true; },
       .parse = ParseNetPrototxt,
       .not_a_solver = "is a net, not a solver; give a solver prototxt that names it in its \"net\" field"},
  };
  return kFormats;
}

std::span<const WeightsFormat> WeightsFormats() {
  static const WeightsFormat kFormats[] = {
      {.name = "darknet",
       .extensions = {".weights"},
       .recognizes = darknet::IsWeightsFile,
       .load = darknet::LoadWeights,
       .save = [](const Net& net, const fs::path& file, bool /*with_diffs*/) { darknet::SaveWeights(net, file); }},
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
