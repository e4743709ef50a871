// A net's definition, for the tools that rewrite one before they build it, such as `caffe export`.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "framework/families/darknet/yolo_detector.hpp"
#include "framework/families/situation/frame_structure.hpp"
#include "framework/io/files.hpp"
#include "framework/net/graph/resolve.hpp"
#include "python/bindings/log.hpp"
#include "python/bindings/net.hpp"

namespace framework::python {
namespace {

void Parse(const nb::bytes& bytes, google::protobuf::MessageLite& message) {
  if (!message.ParseFromString({bytes.c_str(), bytes.size()})) throw Error("the net's message cannot be parsed");
}

NetDefinition ReadDefinition(const std::filesystem::path& file) {
  const QuietLoading quiet;
  return ReadNet(file);
}

NetDefinition FromMessage(const nb::bytes& message) {
  const QuietLoading quiet;
  NetDefinition definition;
  Parse(message, definition.param);
  Upgrade(definition);
  return definition;
}

nb::bytes ToMessage(const NetDefinition& self) {
  const std::string bytes = self.param.SerializeAsString();
  return nb::bytes(bytes.data(), bytes.size());
}

// Returns each top as a pair of its layer and its position, or None where there is no top.
nb::list ToPairs(const std::vector<std::optional<TopId>>& tops) {
  nb::list pairs;
  for (const std::optional<TopId>& top : tops) {
    pairs.append(top ? std::optional(std::pair(top->layer, top->top)) : std::nullopt);
  }
  return pairs;
}

// Returns the members of each ResolvedLayer as a tuple.
nb::list Resolve(const NetDefinition& self, bool training, std::optional<int> level, std::vector<std::string> stages) {
  const NetOptions options{.phase = training ? caffe::TRAIN : caffe::TEST, .level = level, .stages = std::move(stages)};
  nb::list layers;
  for (const ResolvedLayer& layer : ResolveLayers(self, StateOf(self.param, options))) {
    layers.append(nb::make_tuple(layer.index, ToPairs(layer.producers), ToPairs(layer.overwritten)));
  }
  return layers;
}

// Builds a net from rewritten layers. Each comes with the index of its original, so that errors name the file's lines.
NetHandle Build(const NetDefinition& self, const std::vector<std::pair<int, nb::bytes>>& layers, bool training,
                const std::string& precision, const std::optional<std::vector<std::string>>& keep) {
  NetDefinition definition{.origin = self.origin};
  std::vector<Origin> origins;
  origins.reserve(layers.size());
  for (const auto& [original, message] : layers) {
    Parse(message, *definition.param.add_layer());
    origins.push_back(self.origin.Field("layer", original));
  }
  definition.origin.SetEntries("layer", std::move(origins));

  NetHandle handle{.lock = std::make_shared<NetLock>()};
  const QuietLoading quiet;
  const NetLockReleasingGil lock(*handle.lock);
  handle.net = std::make_shared<Net>(
      std::move(definition),
      NetOptions{.phase = training ? caffe::TRAIN : caffe::TEST,
                 .plan = {.precision = ParsePrecision(precision), .keep = keep, .forward_only = true}});
  return handle;
}

// Returns, for each verb of a frame structure, the number of values that each of its roles has.
std::vector<std::vector<int>> ReadRoleSizes(const std::filesystem::path& file, const std::filesystem::path& prototxt) {
  const situation::FrameStructure structure = situation::ReadFrameStructure(ResolvePath(file, prototxt));
  std::vector<std::vector<int>> verbs(structure.verbs.size());
  for (const situation::FrameStructure::Role& role : structure.roles) verbs[role.verb].push_back(role.values);
  return verbs;
}

}  // namespace

void BindDefinition(nb::module_& module) {
  nb::class_<NetDefinition>(module, "Definition")
      .def_static("read", ReadDefinition)
      .def_static("from_message", FromMessage)
      .def("to_message", ToMessage)
      .def("line", [](const NetDefinition& self, int layer) { return self.origin.Field("layer", layer).line(); })
      .def("add_detections", [](NetDefinition& net, float threshold) { darknet::AddDetectionOutput(net, threshold); })
      .def("resolve", Resolve, nb::arg(), nb::arg().none(), nb::arg())
      .def("build", Build, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("resolve_path", ResolvePath);
  module.def("read_role_sizes", ReadRoleSizes);
}

}  // namespace framework::python
