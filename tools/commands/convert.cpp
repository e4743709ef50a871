// Writes a net and its weights in other formats, which the names of the outputs choose.
#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "framework/io/prototxt.hpp"
#include "framework/layers/data/input_shapes.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

namespace fs = std::filesystem;

bool NamesNet(const fs::path& file) { return file.extension() == ".prototxt"; }

void CheckOutput(const fs::path& file) {
  constexpr std::array kWeightsExtensions = {".caffemodel", ".h5", ".hdf5", ".weights", ".params"};
  if (std::error_code ignored; fs::is_regular_file(file, ignored) && !FLAGS_overwrite) {
    throw Error(Text(file, " exists; name another output, or replace it with --overwrite"));
  }
  if (NamesNet(file)) return;
  if (std::ranges::find(kWeightsExtensions, file.extension().string()) == kWeightsExtensions.end()) {
    throw Error(Text('"', file, "\" names no format; end it in .prototxt, .caffemodel, .h5, .weights or .params"));
  }
  if (FLAGS_weights.empty()) throw Error(Text("--weights is missing, and ", file, " is to hold them"));
}

Operands DefaultOutputs() {
  const std::string stem = fs::path(FLAGS_model).stem();
  Operands outputs;
  if (!NamesNet(FLAGS_model)) outputs.push_back(stem + ".prototxt");
  if (!FLAGS_weights.empty()) outputs.push_back(stem + ".caffemodel");
  if (outputs.empty()) throw Error("there is nothing to convert; give a cfg, a symbol, or --weights");
  return outputs;
}

void Convert(const Operands& operands) {
  const Operands outputs = operands.empty() ? DefaultOutputs() : operands;
  std::ranges::for_each(outputs, CheckOutput);
  NetDefinition definition = ReadNet(FLAGS_model);
  SetInputShapes(ShapesFlag(), definition);
  Net net(definition, {.phase = caffe::TEST});
  WarnOfAssumedShape(net);
  LoadWeightsFromFlag(net);
  if (!std::ranges::all_of(outputs, NamesNet)) net.RequireWeights();
  for (const std::string& file : outputs) {
    NamesNet(file) ? WritePrototxt(file, definition.param) : net.SaveWeights(file);
    LOG(INFO) << "Wrote " << file;
  }
}

}  // namespace

Command ConvertCommand() {
  return {.name = "convert",
          .summary = "Writes a cfg or a symbol as a prototxt, and weights in another format",
          .usage = "--model FILE [--weights FILE] [OUTPUT...]",
          .details =
              "An OUTPUT ends in .prototxt, .caffemodel, .h5, .weights or .params. Without any, net.cfg gives\n"
              "net.prototxt and net.caffemodel in the working directory.",
          .required_flags = {"model"},
          .optional_flags = {"weights", "shape", "plugin", "overwrite"},
          .max_operands = kUnlimited,
          .run_on = Convert};
}

}  // namespace framework::tools
