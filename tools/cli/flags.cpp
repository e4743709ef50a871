#include "tools/cli/flags.hpp"

#include <glog/logging.h>

#include <charconv>
#include <ranges>
#include <sstream>

#include "framework/core/units.hpp"
#include "framework/io/files.hpp"
#include "framework/plugin.hpp"

DEFINE_string(model, "", "the net's prototxt, a Darknet cfg or an MXNet symbol");
DEFINE_string(weights, "", "a .caffemodel, HDF5, .weights or .params file, or several separated by commas");
DEFINE_string(shape, "", "shapes for inputs, such as data=1x3x480x640, separated by commas");
DEFINE_int32(iterations, 0, "how many batches to run");
DEFINE_string(phase, "TRAIN", "the net's phase: TRAIN or TEST");
DEFINE_string(plugin, "", "shared libraries that add layer types, separated by commas");
DEFINE_int32(level, 0, "the level that include and exclude rules see");
DEFINE_string(stage, "", "the stages that they see, separated by commas");
DEFINE_string(precision, "", "the arithmetic on the GPU: fp32, tf32, bf16 or fp16");
DEFINE_bool(overwrite, false, "replace the files of an earlier run");
DEFINE_bool(unplanned, false, "run each layer by itself on fp32 blobs: no fusion, shared memory or CUDA graphs");

namespace framework::tools {

std::vector<std::string> WithNetFlags(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"plugin", "gpu", "cpu", "precision", "level", "stage", "unplanned", "memory_limit",
                             "workspace_limit", "deterministic", "synchronize", "threads"});
  return flags;
}

bool IsGiven(const char* flag) { return !gflags::GetCommandLineFlagInfoOrDie(flag).is_default; }

std::vector<std::string> SplitAtCommas(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) {
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

std::optional<std::int64_t> IterationsFlag() {
  if (!IsGiven("iterations")) return std::nullopt;
  if (FLAGS_iterations < 1) throw Error(Text("--iterations is ", FLAGS_iterations, "; use 1 or more"));
  return FLAGS_iterations;
}

std::optional<Precision> PrecisionFlag() {
  if (!IsGiven("precision")) return std::nullopt;
  return ParsePrecision(FLAGS_precision);
}

caffe::Phase PhaseFlag() {
  caffe::Phase phase = caffe::TRAIN;
  if (!caffe::Phase_Parse(FLAGS_phase, &phase))
    throw Error(Text("--phase is \"", FLAGS_phase, "\"; use TRAIN or TEST"));
  return phase;
}

std::map<std::string, Shape> ShapesFlag() {
  std::map<std::string, Shape> shapes;
  for (const std::string& item : SplitAtCommas(FLAGS_shape)) {
    const std::size_t equals = item.rfind('=');
    bool is_valid = equals != std::string::npos && equals > 0 && equals + 1 < item.size();
    Shape shape;
    for (const auto digits : std::string_view(item).substr(equals + 1) | std::views::split('x')) {
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), shape.emplace_back());
      is_valid &= error == std::errc() && end == digits.end() && shape.back() > 0;
    }
    if (!is_valid) throw Error(Text("--shape has \"", item, "\"; give a blob and its sizes, as in data=1x3x224x224"));
    if (!shapes.emplace(item.substr(0, equals), shape).second) {
      throw Error(Text("--shape has \"", item.substr(0, equals), "\" twice; keep one"));
    }
  }
  return shapes;
}

NetOptions NetOptionsFromFlags(caffe::Phase phase) {
  NetOptions options;
  options.phase = phase;
  options.level = FLAGS_level;
  options.stages = SplitAtCommas(FLAGS_stage);
  options.input_shapes = ShapesFlag();
  options.plan.precision = PrecisionFlag().value_or(Precision::kFp32);
  options.plan.optimize = !FLAGS_unplanned;
  options.plan.keep.emplace();  // The empty list keeps only the net's inputs and outputs.
  return options;
}

void LoadPluginsFromFlag() {
  for (const std::string& file : SplitPaths(FLAGS_plugin)) LoadPlugin(file);
}

void LoadWeightsFromFlag(Net& net) {
  for (const std::string& file : SplitPaths(FLAGS_weights)) net.LoadWeights(file);
}

void WarnOfAssumedShape(const Net& net) {
  for (const auto& layer : net.layers()) {
    if (!layer->param().input_param().shape_is_assumed()) continue;
    const std::string& name = layer->param().top(0);
    const Shape& shape = net.blob(name).shape();
    if (shape.size() == 4)
      LOG(WARNING) << FLAGS_model << " states no shape for \"" << name << "\", so it is taken to be " << ToString(shape)
                   << ". To choose one, give --shape " << name << "=NxCxHxW";
  }
}

void RequireFilledInputs(const Net& net) {
  std::vector<std::string> names;
  for (const int id : net.input_ids()) names.push_back(net.blob_names()[id]);
  if (names.empty()) return;
  throw Error(net.layers().front()->origin().AtLine(0),
              Text("nothing fills the input", names.size() > 1 ? "s " : " ", Enumerate(names),
                   "; use a net with a data layer, or feed this one from a script"));
}

}  // namespace framework::tools
