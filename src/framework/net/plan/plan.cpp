#include "framework/net/plan/plan.hpp"

#include <utility>

namespace framework {
namespace {

std::vector<bool> KeptNames(const Graph& graph, const PlanOptions& options) {
  std::vector<bool> kept(graph.blobs.size(), !options.keep);
  if (!options.keep) return kept;
  for (const int name : graph.inputs) kept[name] = true;
  for (const int name : graph.outputs) kept[name] = true;
  for (const std::string& name : *options.keep) {
    const auto found = graph.blob_ids.find(name);
    if (found == graph.blob_ids.end())
      throw Error(Text("there is no blob \"", name, "\" to keep", DidYouMean(name, graph.blob_names)));
    kept[found->second] = true;
  }
  return kept;
}

}  // namespace

std::vector<int> Plan::Consumers() const {
  std::vector<int> consumers(values.size(), kNone);
  for (int i = 0; i < std::ssize(steps); ++i) {
    for (const int bottom : steps[i].bottoms) consumers[bottom] = i;
  }
  return consumers;
}

Plan MakePlan(const Graph& graph, Device device, const PlanOptions& options) {
  Plan plan{.device = device, .options = options};
  if (device == Device::kCpu) plan.options.precision = Precision::kFp32;
  graph.context->set_plan(device, plan.options.precision);

  const std::vector<bool> kept = KeptNames(graph, options);
  for (const Value& value : graph.values) {
    const int id = static_cast<int>(plan.values.size());
    plan.values.push_back({value, Format{}, kept[value.name], id, id});
  }
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Step& step = plan.steps.emplace_back(graph.nodes[i], graph.nodes[i].layer->traits(), i);
    if (!options.forward_only) continue;
    step.needs_backward = false;
    step.propagate_down.assign(step.bottoms.size(), false);
  }

  if (options.optimize) {
    FuseSlices(plan);
    ChooseFormats(plan);
    FuseConvolutions(plan);
    FuseBatchNorms(plan);
    AliasValues(plan);
    MarkManyTops(plan);
  }
  for (const PlannedValue& value : plan.values) {
    value.blob->ShareData(*plan.values[value.data_owner].blob);
    value.blob->ShareDiff(*plan.values[value.diff_owner].blob);
    value.blob->data_buffer()->SetFormat(device, value.format);
    value.blob->diff_buffer()->SetFormat(device, value.format);
  }
  if (options.optimize && options.keep) ShareMemory(plan);
  return plan;
}

void Release(const Plan& plan) {
  plan.arena.Dissolve();
  for (int id = 0; id < std::ssize(plan.values); ++id) {
    const PlannedValue& value = plan.values[id];
    if (value.data_owner != id) value.blob->UnshareData();
    if (value.diff_owner != id) value.blob->UnshareDiff();
  }
}

}  // namespace framework
