#include <glog/logging.h>

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "framework/core/units.hpp"
#include "framework/gpu_options.hpp"
#include "framework/net.hpp"
#include "framework/net/inspect/cost.hpp"
#include "framework/net/inspect/cross_check.hpp"
#include "framework/net/inspect/gpu_need.hpp"
#include "framework/net/internals.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

std::string TopShapes(const Net& net, int layer) {
  constexpr std::size_t kMostShown = 3;
  const std::vector<int> tops = net.top_ids(layer);
  std::string text;
  for (std::size_t i = 0; i < std::min(tops.size(), kMostShown); ++i) {
    text += Text(i > 0 ? ", " : "", ToString(net.blobs()[tops[i]]->shape()));
  }
  return tops.size() > kMostShown ? Text(text, " and ", tops.size() - kMostShown, " more") : text;
}

std::int64_t OwnParameters(const Net& net, int layer) {
  std::int64_t count = 0;
  const auto& blobs = net.layers()[layer]->blobs();
  for (int i = 0; i < std::ssize(blobs); ++i) {
    if (net.parameter_owner({layer, i}) == Net::ParameterId{layer, i}) count += blobs[i]->count();
  }
  return count;
}

std::string Flop(double operations) { return Text(std::fixed, std::setprecision(3), operations / 1e9); }

// `net` is unplanned, so that its steps are its layers. Returns whether any has a backward pass.
bool PrintLayers(const Net& net) {
  std::size_t name_width = 5;
  std::size_t type_width = 4;
  for (const auto& layer : net.layers()) {
    if (layer->type() == "Split") continue;
    name_width = std::max(name_width, layer->name().size());
    type_width = std::max(type_width, layer->type().size());
  }
  const auto print = [&](const std::string& name, const std::string& type, const auto& parameters,
                         const std::string& flop, const std::string& tops) {
    std::cout << Text(std::left, std::setw(name_width + 2), name, std::setw(type_width), type, std::right,
                      std::setw(12), parameters, std::setw(12), flop, tops.empty() ? "" : "  ", tops, '\n');
  };

  print("layer", "type", "parameters", "GFLOP", "tops");
  const Plan& plan = ExecutorOf(net).PlanFor(CurrentDevice());
  std::int64_t parameters = 0;
  double forward = 0;
  double backward = 0;
  for (const Step& step : plan.steps) {
    if (step.layer->type() == "Split") continue;
    const std::int64_t own = OwnParameters(net, step.declared);
    const double operations = ForwardCost(plan, step).operations;
    print(step.layer->name(), step.layer->type(), own > 0 ? Text(own) : "", operations > 0 ? Flop(operations) : "",
          TopShapes(net, step.declared));
    parameters += own;
    forward += operations;
    backward += BackwardCost(plan, step).operations;
  }
  print("total", "", parameters, Flop(forward), "");
  if (backward > 0) std::cout << "The backward pass takes another " << Flop(backward) << " GFLOP.\n";
  return std::ranges::any_of(plan.steps, &Step::needs_backward);
}

void PrintMemory(Net& net, PlanOptions options, bool training) {
  options.forward_only = !training;
  net.SetPlanOptions(options);
  MemoryNeed need = NeedOnGpu(net, training);
  if (training) need.others = need.parameters / 2;  // The momentum takes as much as the weights.
  std::cout << (training ? "Training with SGD" : "A forward pass") << " in " << ToString(options.precision)
            << " needs about " << ByteSize(need.least() + need.workspace())
            << " on a GPU: " << ByteSize(need.least() - need.activations) << " for parameters, "
            << ByteSize(need.activations) << " that grow with the batch, and " << ByteSize(need.workspace())
            << " of workspace, which can shrink.\n";
  if (const auto limit = CurrentGpuOptions().memory_limit) WorkspaceLimitFor(need, *limit);
}

void CompareDevices(Net& net, NetOptions options) {
  ChooseDevice();
  const int gpu = CurrentGpu();
  options.seed = net.seed();
  Net gpu_net(FLAGS_model, options);
  CrossCheck({net, UseCpu}, {gpu_net, [gpu] { UseGpu(gpu); }});
  UseCpu();
  std::cout << "Every layer gives the same results on the CPU and on GPU " << gpu << ".\n";
}

void Check() {
  NetOptions options = NetOptionsFromFlags(PhaseFlag());
  SetGpuOptionsFromFlags();
  const PlanOptions planned = std::exchange(options.plan, {.optimize = false});
  if (!IsGiven("minloglevel")) FLAGS_minloglevel = std::max(FLAGS_minloglevel, google::GLOG_WARNING + 0);
  Net net(FLAGS_model, options);
  WarnOfAssumedShape(net);
  LoadWeightsFromFlag(net);
  const bool learns = PrintLayers(net);
  if (!GpusFromFlag().empty()) CompareDevices(net, options);
  PrintMemory(net, planned, /*training=*/false);
  if (learns) PrintMemory(net, planned, /*training=*/true);
}

}  // namespace

Command CheckCommand() {
  return {.name = "check",
          .summary = "Validates a net, and shows its shapes, parameters, arithmetic and memory",
          .usage = "--model FILE [FLAGS]",
          .details =
              "It runs nothing and needs no GPU. With --gpu it also runs each layer on both devices, in fp32, and\n"
              "names the first that differs. With --memory_limit it says what batch would fit.",
          .required_flags = {"model"},
          .optional_flags = {"weights", "shape", "plugin", "phase", "level", "stage", "precision", "gpu", "cpu",
                             "memory_limit", "workspace_limit"},
          .run = Check};
}

}  // namespace framework::tools
