// The formats in which a net's definition can be read.
#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/mxnet/symbol/translate.hpp"
#include "framework/io/file_formats.hpp"

namespace framework {

std::span<const NetFormat> NetFormats() {
  static const NetFormat kFormats[] = {
      {.recognizes = darknet::LooksLikeCfg,
       .parse = [](const std::string& text,
                   const std::string& name) { return darknet::TranslateNet(darknet::ParseCfg(text, name)); },
       .not_a_solver = "is a Darknet cfg, not a solver; train it with caffe darknet detector train"},
      {.recognizes = mxnet::LooksLikeSymbol,
       .parse = [](const std::string& text,
                   const std::string& name) { return mxnet::TranslateSymbol(mxnet::ParseSymbol(text, name)); },
       .not_a_solver = "is an MXNet symbol, not a solver; give a solver prototxt that names it in its \"net\" field"},
      {.recognizes = [](std::string_view /*text*/) { return true; },
       .parse = ParseNetPrototxt,
       .not_a_solver = "is a net, not a solver; give a solver prototxt that names it in its \"net\" field"},
  };
  return kFormats;
}

}  // namespace framework
