// Runs a graph: plans it for the current device, and turns the plan into programs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "framework/net/plan.hpp"
#include "framework/net/program.hpp"
#include "framework/net/step_runner.hpp"

namespace framework {

class Executor {
 public:
  Executor(Graph& graph, PlanOptions options);

  const PlanOptions& options() const { return options_; }
  void SetOptions(PlanOptions options);
  void set_debug_info(bool enabled) { debug_info_ = enabled; }
  // Plans again, as is needed when a blob gets another buffer.
  void Replan();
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
  void Train(bool clear, const std::function<void()>& update);

  // Hears of each declared layer that runs. Only for plans that are not optimised: others fuse and replay layers.
  enum class Moment : std::uint8_t { kBeforeForward, kAfterForward, kBeforeBackward, kAfterBackward };
  using Observer = std::function<void(Moment, int layer)>;
  void set_observer(Observer observer) { observer_ = std::move(observer); }

  // Brings the arrays that NumPy views look at up to date.
  void RefreshViews() const;

  std::int64_t passes() const { return passes_; }
  void Seek(std::int64_t passes);
  std::int64_t graphs_replayed() const { return graphs_replayed_; }

 private:
  enum ProgramPart : std::uint8_t { kForward = 1, kClear = 2, kBackward = 4, kUpdate = 8 };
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
  std::unique_ptr<Plan> plan_;  // Null only if planning has failed.
  std::vector<StepRunner> runners_;
  std::map<int, Program> programs_;  // By their parts.
  std::map<int, std::optional<Shape>>
      weighted_;              // Values with a loss weight, and their shape when it was last written.
  std::uint64_t shapes_ = 0;  // Changes whenever a shape does.
  Saved saved_ = Saved::kNothingYet;
  std::int64_t passes_ = 0;
  int reached_ = kUnlimited;  // The last layer that the current pass has run.
  std::int64_t graphs_replayed_ = 0;
};

}  // namespace framework
