// A net's definition, for the tools that rewrite one before they build it: `caffe export` and `caffe draw`.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "framework/families/darknet/yolo_detector.hpp"
#include "framework/families/situation/frame_structure.hpp"
#include "framework/io/files.hpp"
#include "python/bindings/log.hpp"
#include "python/bindings/net.hpp"

namespace framework::python {
namespace {

void Parse(const nb::bytes& bytes, google::protobuf::MessageLite& message) {
  if (!message.ParseFromString({bytes.c_str(), bytes.size()})) throw Error("the net's message cannot be parsed");
}

NetDefinition Read(const std::filesystem::path& file) {
  const WhileLoading loading;
  return ReadNet(file);
}

NetDefinition FromMessage(const nb::bytes& message) {
  const WhileLoading loading;
  NetDefinition definition;
  Parse(message, definition.param);
  Upgrade(definition);
  return definition;
}

nb::bytes ToMessage(const NetDefinition& self) {
  const std::string bytes = self.param.SerializeAsString();
  return nb::bytes(bytes.data(), bytes.size());
}

// A net of other layers. Each comes with the index of the declared layer whose lines its errors are to name.
NetHandle Build(const NetDefinition& self, const std::vector<std::pair<int, nb::bytes>>& layers, bool training) {
  NetDefinition definition{.origin = self.origin};
  std::vector<Origin> origins;
  origins.reserve(layers.size());
  for (const auto& [declared, message] : layers) {
    Parse(message, *definition.param.add_layer());
    origins.push_back(self.origin.Field("layer", declared));
  }
  definition.origin.SetEntries("layer", std::move(origins));

  NetHandle handle{.lock = std::make_shared<NetLock>()};
  const WhileLoading loading;
  const NetLockReleasingGil computing(*handle.lock);
  handle.net = std::make_shared<Net>(std::move(definition), NetOptions{.phase = training ? caffe::TRAIN : caffe::TEST,
                                                                       .plan = {.forward_only = true}});
  return handle;
}

// For each verb, how many values each of its roles has.
std::vector<std::vector<int>> ReadRoleSizes(const std::filesystem::path& named, const std::filesystem::path& named_in) {
  const situation::FrameStructure structure = situation::ReadFrameStructure(ResolvePath(named, named_in));
  std::vector<std::vector<int>> verbs(structure.verbs.size());
  for (const situation::FrameStructure::Role& role : structure.roles) verbs[role.verb].push_back(role.values);
  return verbs;
}

}  // namespace

void BindDefinition(nb::module_& module) {
  nb::class_<NetDefinition>(module, "Definition")
      .def_static("read", Read)
      .def_static("from_message", FromMessage)
      .def("to_message", ToMessage)
      .def("line", [](const NetDefinition& self, int layer) { return self.origin.Field("layer", layer).line(); })
      .def("add_detections", [](NetDefinition& self, float least) { darknet::AddDetectionOutput(self, least); })
      .def("build", Build);
  module.def("read_role_sizes", ReadRoleSizes);
  module.def("write_file", [](const std::filesystem::path& file, const nb::bytes& bytes) {
    WriteFile(file, {bytes.c_str(), bytes.size()});
  });
}

}  // namespace framework::python
