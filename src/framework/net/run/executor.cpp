#include "framework/net/run/executor.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "framework/gpu_options.hpp"
#include "framework/net/run/names.hpp"
#include "framework/net/run/partial_run.hpp"

namespace framework {
namespace {

using Work = MemoryFitter::Work;

void CheckPrecision(Precision precision) {
  if (CurrentDevice() != Device::kGpu || precision != Precision::kBf16) return;
  const GpuInfo gpu = DescribeGpu(CurrentGpu());
  if (gpu.compute_capability >= 80) return;
  throw Error(Text("bf16 needs a GPU of compute capability 8.0 or later, and ", gpu.name, " has ",
                   gpu.compute_capability / 10, '.', gpu.compute_capability % 10, "; use fp16"));
}

}  // namespace

// A fused step that the range cuts through may also run its layers outside the range.
template <class Visit>
void Executor::ForEachLayerTouched(int first, int last, const Visit& visit) const {
  for (const int id : runner_->index().StepsIn(first, last)) {
    const Step& step = plan().steps[id];
    if (step.parts.empty()) visit(step.declared);
    for (const Step& part : step.parts) visit(part.declared);
  }
}

Executor::Executor(Graph& graph, PlanOptions options) : graph_(graph), options_(std::move(options)) {
  Replan();
  loss_.WriteWeights();
}

void Executor::SetOptions(PlanOptions options) {
  DemandEverything();
  const PlanOptions before = options_;
  options_ = std::move(options);
  try {
    Replan();
  } catch (const Error&) {
    options_ = before;
    Replan();
    throw;
  }
  kept_names_ = KeptNames(graph_, options_);
}

void Executor::KeepOnDemand() {
  if (options_.keep || !optimizes() || !OnDemandBlobs::CanRepeatPasses(graph_)) return;
  on_demand_.emplace(graph_);
  Replan();
}

void Executor::Demand(int name) {
  if (!on_demand_ || (name != kNone && !Hides(name))) return;
  const Saved before = saved_;
  const bool has_repeated = on_demand_->Keep(name, [this]() -> PlanRunner& {
    if (!runner_ || plan().options.keep || plan().device != CurrentDevice()) Replan();
    return *runner_;
  });
  if (has_repeated) saved_ = plan().options.keep ? before : Saved::kReady;
  if (!on_demand_->keep()) on_demand_.reset();
}

void Executor::DemandEverything() { Demand(kNone); }

void Executor::SetObserver(const std::string& name, Observer observer) {
  if (observer) {
    DemandEverything();
    observers_[name] = std::move(observer);
  } else {
    observers_.erase(name);
  }
}

void Executor::SetBackwardHooks(BackwardHookMaker maker) {
  make_hooks_ = std::move(maker);
  programs_.clear();
}

const Plan& Executor::PlanFor(Device device) {
  if (!runner_ || memory_.has_refused() || plan().device != device || plan().options.optimize != optimizes()) {
    MakeRunner(device);
  }
  return plan();
}

void Executor::MakeRunner(Device device) {
  CheckPrecision(options_.precision);
  programs_.clear();
  if (runner_) Release(std::exchange(runner_, nullptr)->plan());
  if (saved_ == Saved::kReady) saved_ = Saved::kLost;

  // Blobs can share storage only if their sizes agree, and a script may have reshaped an input.
  LoadNamedShapes(graph_);
  for (const Node& node : graph_.nodes) {
    if (!node.layer->traits().replayable) continue;
    OnBehalfOf(*node.layer, [&] { node.layer->Reshape(graph_.BlobsOf(node.bottoms), graph_.BlobsOf(node.tops)); });
  }
  memory_.StartOver();

  PlanOptions options = options_;
  options.optimize = optimizes();
  if (on_demand_) options.keep = on_demand_->keep();
  runner_ =
      std::make_unique<PlanRunner>(MakePlan(graph_, device, options), graph_.last_layer() + 1, memory_, observers_);
}

float Executor::Forward(int first, int last) {
  BeginForward(first, last, Work::kForward);
  if (IsWhole(first, last)) {
    RunProgram({.forward = true});
  } else {
    RunLayersForward(*runner_, first, last);
    runner_->NoteReshape(loss_.WriteWeights());
    loss_.Compute(plan().device, first, last, /*training=*/false);
  }
  return EndForward(first, last);
}

void Executor::Backward(int first, int last) {
  BeginBackward(first, last);
  memory_.Fit(plan(), Work::kBackward, runner_->shapes());
  if (IsWhole(first, last) && std::ranges::none_of(runner_->steps(), &StepRunner::ran_as_parts)) {
    RunProgram({.backward = true});
  } else {
    RunLayersBackward(*runner_, first, last);
  }
  StoreNamedDiffs(graph_, *runner_, first, last);
  RefreshViews(first, last);
}

void Executor::Reshape() {
  PlanFor(CurrentDevice());
  LoadNamedShapes(graph_);
  for (StepRunner& step : runner_->steps()) runner_->NoteReshape(step.Reshape());
  runner_->NoteReshape(loss_.WriteWeights());
}

void Executor::Train(const ProgramParts& parts, const std::function<void()>& update) {
  const int last = graph_.last_layer();
  PlanFor(CurrentDevice());
  graph_.parameters.CheckSizes();
  if (parts.backward) {
    BeginForward(0, last, Work::kTraining);
    saved_ = Saved::kReady;
    BeginBackward(0, last);
  }
  RunProgram(parts, update);
  if (!parts.backward) return;
  StoreNamedDiffs(graph_, *runner_, 0, last);
  if (on_demand_) {
    on_demand_->AfterForward(plan());
    on_demand_->BeforeBackward(plan());
  }
}

void Executor::VisitForward(const Visitor& visit) {
  BeginForward(0, graph_.last_layer(), Work::kForward);
  for (StepRunner& step : runner_->steps()) {
    if (!visit(step, runner_->ForwardTask(step))) return;
  }
  runner_->NoteReshape(loss_.WriteWeights());
  EndForward(0, graph_.last_layer());
}

void Executor::VisitBackward(const Visitor& visit) {
  BeginBackward(0, graph_.last_layer());
  for (StepRunner& step : runner_->steps() | std::views::reverse) {
    if (step.step().needs_backward && !visit(step, runner_->BackwardTask(step))) return;
  }
}

void Executor::BeginForward(int first, int last, Work work) {
  RequireEverythingKept(first, last);
  PlanFor(CurrentDevice());
  CheckParameterSizes(first, last);
  if (on_demand_) on_demand_->BeforeForward(plan());
  // A run that starts further on continues the pass, and draws the random numbers that a whole pass would.
  if (first == 0 || first <= reached_) position_.BeginPass();
  reached_ = last;
  runner_->Expect(last, work);
  saved_ = Saved::kLost;
  if (IsWhole(first, last)) {
    for (StepRunner& step : runner_->steps()) step.set_ran_as_parts(false);
  }
  LoadNamedData(graph_, *runner_, first, last);
}

float Executor::EndForward(int first, int last) {
  StoreNamedData(graph_, *runner_, first, last);
  if (on_demand_) on_demand_->AfterForward(plan());
  const PassStatus status = *graph_.context->status().Read(Device::kCpu);
  saved_ = Saved::kReady;
  RefreshViews(first, last);
  graph_.context->ThrowFault(status);
  return status.loss;
}

void Executor::BeginBackward(int first, int last) {
  RequireEverythingKept(first, last);
  if (options_.forward_only) throw Error("this net was planned for forward passes only");
  PlanFor(CurrentDevice());
  // A net that keeps everything can run backward twice, or before any forward pass.
  if (saved_ != Saved::kReady && plan().options.keep) DemandEverything();
  CheckParameterSizes(first, last);
  if (on_demand_) on_demand_->BeforeBackward(plan());
  const bool shares_memory = !plan().arena.empty();
  if (saved_ == Saved::kLost || (saved_ == Saved::kNothingYet && shares_memory)) {
    throw Error("a backward pass needs a complete forward pass before it, on the same device; run one first");
  }
  if (shares_memory) saved_ = Saved::kLost;  // Gradients take the place of activations.
  LoadNamedDiffs(graph_, *runner_, last);
}

void Executor::CheckParameterSizes(int first, int last) const {
  if (IsWhole(first, last)) return graph_.parameters.CheckSizes();
  ForEachLayerTouched(first, last, [this](int layer) { graph_.parameters.CheckSizesOf(layer); });
}

void Executor::RefreshViews(int first, int last) const {
  if (IsWhole(first, last)) return graph_.RefreshViews();
  ForEachLayerTouched(first, last, [this](int layer) { graph_.RefreshViewsOf(layer); });
  for (const int id : runner_->index().HiddenValuesIn(first, last)) graph_.RefreshViewsOf(graph_.values[id].producer);
}

void Executor::RequireEverythingKept(int first, int last) {
  if (IsWhole(first, last)) return;
  DemandEverything();
  if (options_.keep) throw Error("running part of a net needs every blob to be kept; leave `keep` unset");
}

void Executor::RunProgram(const ProgramParts& parts, const std::function<void()>& update) {
  auto program = programs_.find(parts);
  if (program == programs_.end()) {
    const bool use_graphs = plan().device == Device::kGpu && optimizes() && !CurrentGpuOptions().synchronize;
    program = programs_.try_emplace(parts, TasksOf(parts, update), use_graphs).first;
  }
  graphs_replayed_ += program->second.Run(runner_->shapes());
}

std::vector<Task> Executor::TasksOf(const ProgramParts& parts, const std::function<void()>& update) {
  const bool training = parts.forward && parts.backward;
  std::vector<Task> tasks;
  if (parts.forward) {
    for (StepRunner& step : runner_->steps()) tasks.push_back(runner_->ForwardTask(step));
    tasks.push_back({.run = [this, training] { loss_.Compute(plan().device, 0, graph_.last_layer(), training); },
                     .replayable = true,
                     .prepare = [this] { runner_->NoteReshape(loss_.WriteWeights()); }});
  }
  if (parts.clears_gradients) {
    tasks.push_back({.run = [this] { graph_.parameters.ClearGradients(plan().device); }, .replayable = true});
  }
  if (parts.backward) AddBackwardTasks(parts, tasks);
  if (parts.updates) tasks.push_back({.run = update, .replayable = true});
  if (parts.updates && scales_loss()) tasks.push_back(scaler_.Adjust(plan()));
  return tasks;
}

void Executor::AddBackwardTasks(const ProgramParts& parts, std::vector<Task>& tasks) {
  const bool training = parts.forward;
  std::vector<StepRunner>& steps = runner_->steps();
  const BackwardHooks hooks = training && make_hooks_ ? make_hooks_(plan(), parts.ends_iteration) : BackwardHooks{};
  const bool scales = training && scales_loss();
  if (scales) tasks.push_back(scaler_.Begin(plan(), /*gradients_are_zero=*/parts.clears_gradients));
  for (std::size_t i = steps.size() + 1; i-- > 0;) {
    const bool computes = i < steps.size() && steps[i].step().needs_backward;
    if (computes || (i < steps.size() && !observers_.empty())) {
      const Task backward = runner_->BackwardTask(steps[i]);
      tasks.push_back(scales && computes ? scaler_.Around(plan(), steps[i].step(), backward) : backward);
    }
    for (auto [next, end] = hooks.equal_range(i); next != end; ++next) tasks.push_back(next->second);
  }
  if (scales) tasks.push_back(scaler_.End(plan()));
}

}  // namespace framework
