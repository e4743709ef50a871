// Writes old nets and solvers in the current syntax. Loading upgrades them anyway, so this is for reading and editing.
#include <glog/logging.h>

#include <utility>

#include "framework/definition.hpp"
#include "framework/io/binary_proto.hpp"
#include "framework/io/prototxt.hpp"
#include "framework/io/weights.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

void WriteText(const google::protobuf::Message& message, const std::string& file) {
  WritePrototxt(file, message);
  LOG(INFO) << "Wrote " << file;
}

void UpgradeBinaryNet(const Operands& operands) {
  const std::string& in = operands[0];
  if (ReadCaffemodel(in).empty()) throw Error(Origin(in), "holds no layers; give a .caffemodel");
  NetDefinition net{.origin = Origin(in)};
  if (!net.param.ParseFromFileDescriptor(InputFile(in).descriptor())) {
    throw Error(net.origin, "has fields that a fork of Caffe defines differently; use it as it is, since it loads");
  }
  Upgrade(net);
  BinaryProtoWriter out(operands[1], 0);
  out.Append(net.param);
  out.Commit();
  LOG(INFO) << "Wrote " << operands[1];
}

Command Upgrader(std::string name, std::string summary, bool text, void (*run)(const Operands&)) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .usage = "IN OUT",
          .details = Text("OUT is replaced once it is whole, and may be IN.", text ? " Comments are not kept." : ""),
          .optional_flags = {"plugin"},
          .min_operands = 2,
          .max_operands = 2,
          .run_on = run};
}

}  // namespace

Command UpgradeNetProtoTextCommand() {
  return Upgrader("upgrade_net_proto_text", "Rewrites a net's prototxt in the current syntax", true,
                  [](const Operands& operands) { WriteText(ReadNet(operands[0]).param, operands[1]); });
}

Command UpgradeNetProtoBinaryCommand() {
  return Upgrader("upgrade_net_proto_binary", "Rewrites a .caffemodel in the current form", false, UpgradeBinaryNet);
}

Command UpgradeSolverProtoTextCommand() {
  return Upgrader("upgrade_solver_proto_text", "Rewrites a solver's prototxt in the current syntax", true,
                  [](const Operands& operands) { WriteText(ReadSolver(operands[0]).param, operands[1]); });
}

}  // namespace framework::tools
