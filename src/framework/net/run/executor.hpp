// Runs a graph: plans it for the current device, and turns the plan into programs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "framework/data/shard.hpp"
#include "framework/net/plan/plan.hpp"
#include "framework/net/run/memory_need.hpp"
#include "framework/net/run/program.hpp"
#include "framework/net/run/step_runner.hpp"

namespace framework {

class Executor {
 public:
  Executor(Graph& graph, PlanOptions options);

  const PlanOptions& options() const { return options_; }
  void SetOptions(PlanOptions options);
  void set_debug_info(bool enabled) { debug_info_ = enabled; }
  // Plans again, as is needed when a blob gets another buffer.
  void Replan() { PlanFor(CurrentDevice()); }
  // Needs no such device. The next pass plans for its own.
  void PlanFor(Device device);
  const Plan& plan() const { return *plan_; }
  bool IsKept(int value) const { return !plan_ || plan_->values[value].kept; }
  LayerContext& context() const { return *graph_.context; }

  // Over declared layers, both ends included. Forward waits for the GPU, and throws if the data held a bad index.
  float Forward(int first, int last);
  void Backward(int first, int last);
  void Reshape();
  std::vector<StepTime> TimeSteps(int iterations);

  // Queues a forward and a backward pass, and leaves the outcome in the context's status. The gradients are cleared
  // first if `clear`, and `update` runs last if it is given. It has to be replayable, and the same on every call.
  void Train(bool clear, const std::function<void()>& update, bool ends_iteration = true);

  // Tasks that run within the backward half of a training pass: each once the plan's steps from its key on have run.
  using Interludes = std::multimap<std::size_t, Task>;
  using InterludeMaker = std::function<Interludes(const Plan&, bool ends_iteration)>;
  void SetInterludes(InterludeMaker maker);  // May be empty.

  // Hears of each declared layer that runs. Only for plans that are not optimised: others fuse and replay layers.
  enum class Moment : std::uint8_t { kBeforeForward, kAfterForward, kBeforeBackward, kAfterBackward };
  using Observer = std::function<void(Moment, int layer)>;
  void set_observer(Observer observer) { observer_ = std::move(observer); }

  // What the net needs on a GPU, for which it is planned by this.
  MemoryNeed NeedOnGpu(bool backward);
  // What a solver needs besides, which a training pass has to leave room for.
  void set_solver_need(std::function<std::size_t()> bytes) { solver_need_ = std::move(bytes); }
  // Repeats an earlier pass forward, and names the first layer with results that are not finite. Empty if none has.
  std::string FindNonFinite(std::int64_t pass);

  // Brings the arrays that NumPy views look at up to date.
  void RefreshViews() const;

  std::int64_t passes() const { return passes_; }
  void Seek(std::int64_t passes);
  // Each pass then has the data and the random numbers of the shard's batch. The count of passes stays this rank's own.
  void SetShard(const Shard& shard);
  const Shard& shard() const { return shard_; }
  std::int64_t graphs_replayed() const { return graphs_replayed_; }

 private:
  enum ProgramPart : std::uint8_t { kForward = 1, kClear = 2, kBackward = 4, kUpdate = 8, kEndsIteration = 16 };
  // What the last forward pass has left for a backward pass.
  enum class Saved : std::uint8_t { kNothingYet, kReady, kLost };

  void FollowDevice();
  void BeginForward(int first, int last);
  void BeginBackward(int last);
  float EndForward(int first, int last);
  bool IsWhole(int first, int last) const { return first == 0 && last + 1 == std::ssize(graph_.nodes); }
  void RequireEverythingKept() const;

  void RunProgram(int parts, const std::function<void()>& update = nullptr);
  Task ForwardTask(StepRunner& runner);
  void PrepareForward(StepRunner& runner);
  void FitIntoMemory(bool backward);
  void AddBackwardTasks(const Interludes& interludes, std::vector<Task>& tasks);
  Task BackwardTask(StepRunner& runner);
  void ForwardPart(int first, int last);
  void BackwardPart(int first, int last);
  void RepeatAsParts(StepRunner& fused, int end);

  void WriteLossWeights();
  void SumLosses(int first, int last, bool training) const;
  void Poison(const std::vector<Buffer*>& dead) const;

  Graph& graph_;
  PlanOptions options_;
  bool debug_info_ = false;
  Observer observer_;
  InterludeMaker make_interludes_;
  std::unique_ptr<Plan> plan_;  // Null only if planning has failed.
  std::vector<StepRunner> runners_;
  std::map<int, Program> programs_;  // By their parts.
  std::map<int, std::optional<Shape>>
      weighted_;                      // Values with a loss weight, and their shape when it was last written.
  std::uint64_t shapes_ = 0;          // Changes whenever a shape does.
  StepRunner* first_user_ = nullptr;  // Of the memory that FitIntoMemory looks after.
  std::optional<std::uint64_t> shapes_that_fit_[2];  // Without and with a backward pass.
  bool refused_ = false;                             // The last pass did not fit, and its sizes should be forgotten.
  bool training_ = false;
  std::function<std::size_t()> solver_need_;
  Saved saved_ = Saved::kNothingYet;
  Shard shard_;
  std::int64_t passes_ = 0;
  int reached_ = kUnlimited;  // The last layer that the current pass has run.
  std::int64_t graphs_replayed_ = 0;
};

}  // namespace framework
