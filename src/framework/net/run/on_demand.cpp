#include "framework/net/run/on_demand.hpp"

#include <algorithm>
#include <ranges>

namespace framework {
namespace {

using Side = BlobCopies::Side;

// A script that asks for more blobs than this is probably going through them all.
constexpr int kMostDemands = 8;

bool IsLeftOut(const Node& node) { return !node.layer->traits().replayable; }

}  // namespace

bool OnDemandBlobs::CanRepeatPasses(const Graph& graph) {
  const auto is_overwritten_input = [](const Value& value) { return value.is_input && !value.last_write(); };
  const auto is_obstacle = [](const Node& node) {
    return !node.layer->carried_state().empty() || (IsLeftOut(node) && (node.needs_backward || node.tops.empty()));
  };
  return std::ranges::none_of(graph.values, is_overwritten_input) && std::ranges::none_of(graph.nodes, is_obstacle);
}

OnDemandBlobs::OnDemandBlobs(Graph& graph)
    : graph_(graph), kept_(KeptNames(graph, {.keep = std::vector<std::string>()})) {
  for (const ParameterStore::Parameter& parameter : graph.parameters.list())
    parameters_.Add(parameter.blob, Side::kData);
  for (const int name : graph.outputs) output_diffs_.Add(graph.blobs[name], Side::kDiff);
  for (const Node& node : graph.nodes | std::views::filter(IsLeftOut)) {
    for (const int top : node.tops) {
      const Value& value = graph.values[top];
      given_.Add(value.blob, Side::kData);
      if (value.last_write()) kept_[value.name] = true;
    }
  }
}

std::optional<std::vector<std::string>> OnDemandBlobs::keep() const {
  if (keeps_all_) return std::nullopt;
  std::vector<std::string> names;
  for (std::size_t name = 0; name < kept_.size(); ++name) {
    if (kept_[name]) names.push_back(graph_.blob_names[name]);
  }
  return names;
}

void OnDemandBlobs::BeforeForward(const Plan& plan) {
  hidden_ = Hidden::kNothing;
  if (plan.options.keep) parameters_.Take();
}

void OnDemandBlobs::AfterForward(const Plan& plan) {
  if (!plan.options.keep) return;
  given_.Take();
  hidden_ = Hidden::kForwardPass;
}

void OnDemandBlobs::BeforeBackward(const Plan& plan) {
  if (!plan.options.keep || hidden_ == Hidden::kNothing) return;
  output_diffs_.Take();
  hidden_ = Hidden::kBothPasses;
}

bool OnDemandBlobs::Keep(int name, const std::function<PlanRunner&()>& replan) {
  const bool repeats = hidden_ != Hidden::kNothing;
  BlobCopies visible(Device::kCpu);
  if (repeats) CopyWhatIsVisible(visible);
  std::vector<Shape> shapes;  // The script may have reshaped the net since.
  shapes.reserve(graph_.blobs.size());
  for (const auto& blob : graph_.blobs) shapes.push_back(blob->shape());
  const auto restore = [&] {
    for (std::size_t i = 0; repeats && i < shapes.size(); ++i) {
      if (graph_.blobs[i]->shape() != shapes[i]) graph_.blobs[i]->Reshape(shapes[i]);
    }
    visible.Restore();
    graph_.RefreshViews();
  };

  keeps_all_ = name == kNone || ++demands_ > kMostDemands;
  if (!keeps_all_) kept_[name] = true;
  try {
    if (repeats) {
      parameters_.Restore();
      given_.Restore();
    }
    PlanRunner& runner = replan();
    if (repeats) RepeatLastPass(runner);
  } catch (...) {
    keeps_all_ = false;
    if (name != kNone) kept_[name] = false;
    restore();
    replan();
    throw;
  }
  restore();
  return repeats;
}

void OnDemandBlobs::CopyWhatIsVisible(BlobCopies& copies) const {
  for (const Side side : {Side::kData, Side::kDiff}) {
    for (const ParameterStore::Parameter& parameter : graph_.parameters.list()) copies.Add(parameter.blob, side);
    for (std::size_t name = 0; name < kept_.size(); ++name) {
      if (kept_[name]) copies.Add(graph_.blobs[name], side);
    }
  }
  copies.Take();
}

// The context still has the pass's number, so the layers draw the same random numbers again.
void OnDemandBlobs::RepeatLastPass(PlanRunner& runner) {
  runner.Expect(graph_.last_layer(), MemoryFitter::Work::kForward);
  for (StepRunner& step : runner.steps()) {
    if (step.step().traits.replayable) runner.ForwardTask(step)();
  }
  if (hidden_ != Hidden::kBothPasses) return;
  output_diffs_.Restore();
  for (StepRunner& step : runner.steps() | std::views::reverse) {
    if (step.step().needs_backward) runner.BackwardTask(step)();
  }
}

}  // namespace framework
