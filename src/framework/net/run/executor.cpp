#include "framework/net/run/executor.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>
#include <utility>

#include "framework/compute/copy.hpp"
#include "framework/compute/timing.hpp"
#include "framework/compute/total.hpp"
#include "framework/gpu_options.hpp"
#include "framework/net/inspect/debug_info.hpp"
#include "framework/net/run/names.hpp"

namespace framework {
namespace {

void CheckPrecision(Precision precision) {
  if (CurrentDevice() != Device::kGpu || precision != Precision::kBf16) return;
  const GpuInfo gpu = DescribeGpu(CurrentGpu());
  if (gpu.compute_capability >= 80) return;
  throw Error(Text("bf16 needs a GPU of compute capability 8.0 or later, and ", gpu.name, " has ",
                   gpu.compute_capability / 10, '.', gpu.compute_capability % 10, "; use fp32"));
}

StepTime Describe(const Step& step) {
  if (step.converts) return {.name = "input of " + step.layer->name()};
  if (step.parts.empty()) return {.name = step.layer->name(), .layers = {step.declared}};
  StepTime fused;
  for (const Step& part : step.parts) {
    fused.name += (fused.name.empty() ? "" : " + ") + part.layer->name();
    fused.layers.push_back(part.declared);
  }
  return fused;
}

}  // namespace

Executor::Executor(Graph& graph, PlanOptions options) : graph_(graph), options_(std::move(options)) {
  for (int id = 0; id < std::ssize(graph.values); ++id) {
    if (graph.values[id].loss_weight != 0) weighted_.emplace(id, std::nullopt);
  }
  Replan();
  WriteLossWeights();
}

void Executor::SetOptions(PlanOptions options) {
  std::swap(options_, options);
  try {
    Replan();
  } catch (const Error&) {
    options_ = std::move(options);
    Replan();
    throw;
  }
}

void Executor::PlanFor(Device device) {
  CheckPrecision(options_.precision);
  shapes_that_fit_[0] = shapes_that_fit_[1] = std::nullopt;
  programs_.clear();
  runners_.clear();
  if (plan_) Release(*std::exchange(plan_, nullptr));
  if (saved_ == Saved::kReady) saved_ = Saved::kLost;

  // Blobs can share storage only if their sizes agree, and a script may have reshaped an input.
  LoadNamedShapes(graph_);
  for (const Node& node : graph_.nodes) {
    if (!node.layer->traits().replayable) continue;
    OnBehalfOf(*node.layer, [&] { node.layer->Reshape(graph_.BlobsOf(node.bottoms), graph_.BlobsOf(node.tops)); });
  }
  if (std::exchange(refused_, false)) ForgetUnusedCapacity(graph_);
  PlanOptions options = options_;
  options.optimize = options.optimize && !debug_info_;
  plan_ = std::make_unique<Plan>(MakePlan(graph_, device, options));
  runners_.reserve(plan_->steps.size());
  for (const Step& step : plan_->steps) runners_.emplace_back(step, *plan_);

  const auto computes = [](const StepRunner& runner) { return !runner.bottom().empty(); };
  const auto first = std::min<std::ptrdiff_t>(
      plan_->arena.empty() ? std::ranges::find_if(runners_, computes) - runners_.begin() : plan_->arena.first_use(),
      std::ssize(runners_) - 1);
  first_user_ = runners_.empty() ? nullptr : &runners_[first];
}

void Executor::FollowDevice() {
  const bool optimize = options_.optimize && !debug_info_;
  if (!plan_ || refused_ || plan_->device != CurrentDevice() || plan_->options.optimize != optimize) Replan();
}

float Executor::Forward(int first, int last) {
  if (!IsWhole(first, last)) RequireEverythingKept();
  BeginForward(first, last);
  if (IsWhole(first, last)) {
    RunProgram(kForward);
  } else {
    ForwardPart(first, last);
  }
  return EndForward(first, last);
}

void Executor::Backward(int first, int last) {
  if (!IsWhole(first, last)) RequireEverythingKept();
  BeginBackward(last);
  FitIntoMemory(/*backward=*/true);
  if (IsWhole(first, last) && std::ranges::none_of(runners_, &StepRunner::ran_as_parts)) {
    RunProgram(kBackward);
  } else {
    BackwardPart(first, last);
  }
  StoreNamedDiffs(graph_, *plan_, first, last);
  RefreshViews();
}

void Executor::Train(bool clear, const std::function<void()>& update, bool ends_iteration) {
  const int last = static_cast<int>(graph_.nodes.size()) - 1;
  BeginForward(0, last);
  training_ = true;
  saved_ = Saved::kReady;
  BeginBackward(last);
  RunProgram(
      kForward | (clear ? kClear : 0) | kBackward | (update ? kUpdate : 0) | (ends_iteration ? kEndsIteration : 0),
      update);
  StoreNamedDiffs(graph_, *plan_, 0, last);
}

void Executor::SetInterludes(InterludeMaker maker) {
  make_interludes_ = std::move(maker);
  programs_.clear();
}

void Executor::Reshape() {
  FollowDevice();
  LoadNamedShapes(graph_);
  for (StepRunner& runner : runners_) shapes_ += runner.Reshape() ? 1 : 0;
  WriteLossWeights();
}

void Executor::Seek(std::int64_t passes) {
  passes_ = passes;
  for (const auto& layer : graph_.layers) {
    if (DataSource* source = layer->source()) OnBehalfOf(*layer, [&] { source->Seek(passes); });
  }
}

void Executor::SetShard(const Shard& shard) {
  shard_ = shard;
  for (const auto& layer : graph_.layers) {
    if (auto* source = dynamic_cast<Shardable*>(layer.get())) source->SetShard(shard);
  }
}

void Executor::RefreshViews() const {
  const auto refresh = [](const std::vector<std::shared_ptr<Blob>>& blobs) {
    for (const auto& blob : blobs) {
      blob->data_buffer()->RefreshView();
      blob->diff_buffer()->RefreshView();
    }
  };
  refresh(graph_.blobs);
  for (const auto& layer : graph_.layers) refresh(layer->blobs());
}

void Executor::BeginForward(int first, int last) {
  FollowDevice();
  graph_.parameters.CheckSizes();
  // A run that starts further on continues the pass, and draws the random numbers that a whole pass would.
  if (first == 0 || first <= reached_) context().set_pass(shard_.BatchOf(passes_++));
  reached_ = last;
  training_ = false;
  saved_ = Saved::kLost;
  if (IsWhole(first, last)) {
    for (StepRunner& runner : runners_) runner.set_ran_as_parts(false);
  }
  LoadNamedData(graph_, *plan_, first, last);
}

float Executor::EndForward(int first, int last) {
  StoreNamedData(graph_, *plan_, first, last);
  const PassStatus status = *context().status().Read(Device::kCpu);
  saved_ = Saved::kReady;
  RefreshViews();
  context().ThrowFault(status);
  return status.loss;
}

void Executor::BeginBackward(int last) {
  if (options_.forward_only) throw Error("this net was planned for forward passes only");
  FollowDevice();
  graph_.parameters.CheckSizes();
  const bool shares_memory = !plan_->arena.empty();
  if (saved_ == Saved::kLost || (saved_ == Saved::kNothingYet && shares_memory)) {
    throw Error("a backward pass needs a complete forward pass before it, on the same device; run one first");
  }
  if (shares_memory) saved_ = Saved::kLost;  // Gradients take the place of activations.
  LoadNamedDiffs(graph_, *plan_, last);
}

void Executor::RequireEverythingKept() const {
  if (options_.keep) throw Error("running part of a net needs every blob to be kept; leave `keep` unset");
}

void Executor::RunProgram(int parts, const std::function<void()>& update) {
  auto program = programs_.find(parts);
  if (program == programs_.end()) {
    const bool training = (parts & kForward) != 0 && (parts & kBackward) != 0;
    std::vector<Task> tasks;
    if ((parts & kForward) != 0) {
      for (StepRunner& runner : runners_) tasks.push_back(ForwardTask(runner));
      tasks.push_back({.run = [this, training] { SumLosses(0, std::numeric_limits<int>::max(), training); },
                       .replayable = true,
                       .prepare = [this] { WriteLossWeights(); }});
    }
    if ((parts & kClear) != 0) tasks.push_back({[this] { graph_.parameters.ClearGradients(plan_->device); }, true});
    Interludes interludes;
    if (training && make_interludes_) interludes = make_interludes_(*plan_, (parts & kEndsIteration) != 0);
    if ((parts & kBackward) != 0) AddBackwardTasks(interludes, tasks);
    if ((parts & kUpdate) != 0) tasks.push_back({update, true});
    const bool use_graphs =
        plan_->device == Device::kGpu && plan_->options.optimize && !CurrentGpuOptions().synchronize;
    program = programs_.try_emplace(parts, std::move(tasks), use_graphs).first;
  }
  graphs_replayed_ += program->second.Run(shapes_);
}

Task Executor::ForwardTask(StepRunner& runner) {
  return {.run =
              [this, &runner] {
                if (observer_) observer_(Moment::kBeforeForward, runner.step().declared);
                runner.Forward();
                if (observer_) observer_(Moment::kAfterForward, runner.step().declared);
                if (debug_info_) LogForward(runner);
                Poison(runner.step().dead_after_forward);
              },
          .replayable = runner.step().traits.replayable,
          .prepare = [this, &runner] { PrepareForward(runner); }};
}

// Before a pass first uses memory, that is fitted to as many of the pass's shapes as can be known by then.
void Executor::PrepareForward(StepRunner& runner) {
  shapes_ += runner.Reshape() ? 1 : 0;
  if (&runner != first_user_) return;
  const auto is_predictable = [this](const StepRunner& next) {
    return next.step().traits.replayable && next.step().declared <= reached_;
  };
  for (StepRunner& next : std::span(first_user_, &runners_.back() + 1) | std::views::take_while(is_predictable)) {
    shapes_ += next.Reshape() ? 1 : 0;
  }
  shapes_ += plan_->arena.Refit() ? 1 : 0;
  FitIntoMemory(training_);
}

void Executor::FitIntoMemory(bool backward) {
  std::optional<std::uint64_t>& fitting = shapes_that_fit_[backward ? 1 : 0];
  if (plan_->device != Device::kGpu || fitting == shapes_) return;
  MemoryNeed need = EstimateMemory(graph_, *plan_, backward);
  if (training_ && solver_need_) need.others = solver_need_();
  refused_ = true;
  const std::size_t limit = WorkspaceLimitFor(need);
  refused_ = false;
  context().workspace().set_limit(limit);
  context().side_workspace().set_limit(limit);
  fitting = shapes_;
}

MemoryNeed Executor::NeedOnGpu(bool backward) {
  if (!plan_ || plan_->device != Device::kGpu) PlanFor(Device::kGpu);
  return EstimateMemory(graph_, *plan_, backward);
}

std::string Executor::FindNonFinite(std::int64_t pass) {
  // A source that cannot go back, such as a Python layer, may still hold the batch.
  const bool is_latest = pass + 1 == passes_;
  if (!is_latest) Seek(pass);
  passes_ = pass;
  BeginForward(0, static_cast<int>(graph_.nodes.size()) - 1);
  std::string found;
  for (StepRunner& runner : runners_) {
    if (!is_latest || !runner.bottom().empty() || runner.step().traits.replayable) ForwardTask(runner)();
    found = DescribeNonFinite(runner);
    if (!found.empty()) break;
  }
  Seek(pass + 1);
  context().ClearStatus();
  return found;
}

void Executor::AddBackwardTasks(const Interludes& interludes, std::vector<Task>& tasks) {
  for (std::size_t step = runners_.size() + 1; step-- > 0;) {
    if (step < runners_.size() && runners_[step].step().needs_backward) tasks.push_back(BackwardTask(runners_[step]));
    for (auto [next, end] = interludes.equal_range(step); next != end; ++next) tasks.push_back(next->second);
  }
}

Task Executor::BackwardTask(StepRunner& runner) {
  return {.run =
              [this, &runner] {
                if (observer_) observer_(Moment::kBeforeBackward, runner.step().declared);
                runner.Backward();
                if (observer_) observer_(Moment::kAfterBackward, runner.step().declared);
                if (debug_info_) LogBackward(runner);
                Poison(runner.step().dead_after_backward);
              },
          .replayable = runner.step().traits.replayable,
          .prepare = [&runner] { runner.CheckShapes(); }};
}

// A fused step that the range cuts through runs as its parts.
void Executor::ForwardPart(int first, int last) {
  const auto run = [&](StepRunner& runner) {
    if (runner.step().declared < first || runner.step().declared > last) return false;
    ForwardTask(runner)();
    return true;
  };
  for (StepRunner& runner : runners_) {
    if (runner.parts().empty() || (first <= runner.first_layer() && runner.step().declared <= last)) {
      if (run(runner)) runner.set_ran_as_parts(false);
      continue;
    }
    // Parts before the range keep what they saved, unless they last ran fused.
    const bool resumes = runner.first_layer() < first && first <= runner.step().declared;
    if (resumes && !runner.ran_as_parts() && runner.step().needs_backward) RepeatAsParts(runner, first);
    for (StepRunner& part : runner.parts()) {
      if (run(part)) runner.set_ran_as_parts(true);
    }
  }
  WriteLossWeights();
  SumLosses(first, last, /*training=*/false);
}

void Executor::BackwardPart(int first, int last) {
  const auto run = [&](StepRunner& runner) {
    const Step& step = runner.step();
    if (step.needs_backward && first <= step.declared && step.declared <= last) BackwardTask(runner)();
  };
  for (StepRunner& runner : runners_ | std::views::reverse) {
    if (!runner.step().needs_backward || runner.step().declared < first || runner.first_layer() > last) continue;
    const bool is_cut = runner.first_layer() < first || runner.step().declared > last;
    if (is_cut && !runner.ran_as_parts()) RepeatAsParts(runner, runner.step().declared + 1);
    if (!runner.ran_as_parts()) run(runner);
    for (StepRunner& part : runner.parts() | std::views::reverse) {
      if (runner.ran_as_parts()) run(part);
    }
  }
}

// Repeats a fused step's last forward pass, for the sake of what its parts save for their backward passes. Parts from
// declared layer `end` on are left out, and running statistics and what users see stay as they are.
void Executor::RepeatAsParts(StepRunner& fused, int end) {
  const Device device = plan_->device;
  std::vector<std::pair<Blob*, std::unique_ptr<Blob>>> preserved;
  const auto preserve = [&](Blob& blob) {
    CopyData(device, blob, *preserved.emplace_back(&blob, std::make_unique<Blob>(blob.shape())).second);
  };
  for (StepRunner& part : fused.parts()) {
    if (part.step().declared >= end) {
      preserve(*part.bottom()[0]);  // Where the run resumes, with what the user may have written there.
      break;
    }
    for (const auto& parameter : part.step().layer->blobs()) preserve(*parameter);
  }
  for (StepRunner& part : fused.parts()) {
    if (part.step().declared < end) ForwardTask(part)();
  }
  for (const auto& [blob, copy] : preserved) CopyData(device, *copy, *blob);
  fused.set_ran_as_parts(true);
}

// A weight is written only when its top gets a new shape, so that a script can put something else in its place.
void Executor::WriteLossWeights() {
  for (auto& [id, shape] : weighted_) {
    const Value& value = graph_.values[id];
    if (shape == value.blob->shape()) continue;
    shape = value.blob->shape();
    std::ranges::fill(value.blob->mutable_gradients(), value.loss_weight);
    ++shapes_;
  }
}

void Executor::SumLosses(int first, int last, bool training) const {
  const Device device = plan_->device;
  PassStatus* status = context().status().Modify(device);
  bool is_first = true;
  for (const int id : weighted_ | std::views::keys) {
    const Value& value = graph_.values[id];
    if (value.producer < first || value.producer > last) continue;
    WithType(value.blob->format(device).type, [&]<class T>() {
      AddUp(device, context().workspace(), value.blob->count(),
            LossTerms<T>{value.blob->data<T>(device), value.loss_weight, std::exchange(is_first, false), training,
                         status});
    });
  }
  if (is_first) AddUp(device, context().workspace(), 0, LossTerms<float>{nullptr, 0, true, training, status});
}

void Executor::Poison(const std::vector<Buffer*>& dead) const {
  if (!options_.poison_dead_memory) return;
  for (Buffer* buffer : dead) Fill(plan_->device, *buffer, std::numeric_limits<float>::quiet_NaN());
}

std::vector<StepTime> Executor::TimeSteps(int iterations) {
  const int last = static_cast<int>(graph_.nodes.size()) - 1;
  FollowDevice();
  std::vector<StepTime> times;
  times.reserve(runners_.size());
  for (const StepRunner& runner : runners_) times.push_back(Describe(runner.step()));
  for (int iteration = 0; iteration < iterations; ++iteration) {
    BeginForward(0, last);
    for (std::size_t i = 0; i < runners_.size(); ++i) {
      times[i].forward_ms += Milliseconds(plan_->device, ForwardTask(runners_[i])) / iterations;
    }
    WriteLossWeights();
    EndForward(0, last);
    if (options_.forward_only) continue;
    BeginBackward(last);
    for (std::size_t i = runners_.size(); i-- > 0;) {
      if (!runners_[i].step().needs_backward) continue;
      times[i].backward_ms += Milliseconds(plan_->device, BackwardTask(runners_[i])) / iterations;
    }
  }
  return times;
}

}  // namespace framework
