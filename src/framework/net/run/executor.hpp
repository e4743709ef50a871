// Runs a graph: plans it for the current device, and turns the plan into programs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/net/run/data_position.hpp"
#include "framework/net/run/loss_scaler.hpp"
#include "framework/net/run/loss_sum.hpp"
#include "framework/net/run/memory_fitter.hpp"
#include "framework/net/run/on_demand.hpp"
#include "framework/net/run/plan_runner.hpp"

namespace framework {

// What one program does, in this order.
struct ProgramParts {
  bool forward = false;
  bool clears_gradients = false;
  bool backward = false;
  bool ends_iteration = false;  // This is the last backward pass before an update.
  bool updates = false;

  auto operator<=>(const ProgramParts&) const = default;
};

// Tasks that run within the backward half of a training pass, each once the plan's steps from its key on have run.
using BackwardHooks = std::multimap<std::size_t, Task>;
using BackwardHookMaker = std::function<BackwardHooks(const Plan&, bool ends_iteration)>;

class Executor {
 public:
  // A visitor is given each step and the task that runs it, and returns whether the pass should go on.
  using Visitor = std::function<bool(StepRunner&, const Task&)>;

  Executor(Graph& graph, PlanOptions options);

  const PlanOptions& options() const { return options_; }
  void SetOptions(PlanOptions options);
  const std::vector<bool>& kept_names() const { return kept_names_; }

  // From now on, a net that is to keep every blob keeps only those that Demand has been called for, provided that
  // its passes can be repeated.
  void KeepOnDemand();
  // Returns whether Demand has to be called before a name is read or written.
  bool Hides(int name) const { return on_demand_ && !on_demand_->IsKept(name); }
  void Demand(int name);
  // An observer hears of each declared layer that runs, so the plan is not optimised while there is one. An empty
  // observer removes the one of that name.
  void SetObserver(const std::string& name, Observer observer);
  void SetBackwardHooks(BackwardHookMaker maker);  // It may be empty.

  // Returns the plan for a device, which need not be present. A pass uses the one for the current device.
  const Plan& PlanFor(Device device);
  // Plans again, as is needed when a blob gets another buffer.
  void Replan() { MakeRunner(CurrentDevice()); }

  // These run over declared layers, both ends included. Forward waits for the GPU, and throws if the data held a bad
  // index.
  float Forward(int first, int last);
  void Backward(int first, int last);
  void Reshape();
  // Queues a solver's work, and leaves the outcome of its pass in the context's status. `update` has to be
  // replayable, and the same on every call.
  void Train(const ProgramParts& parts, const std::function<void()>& update = nullptr);
  // These run whole passes in which the visitor runs the steps.
  void VisitForward(const Visitor& visit);
  void VisitBackward(const Visitor& visit);

  DataPosition& position() { return position_; }
  MemoryFitter& memory() { return memory_; }
  bool scales_loss() const { return runner_ && LossScaler::IsNeeded(plan()); }
  Array<LossScale>& loss_scale() { return scaler_.state(); }
  std::int64_t graphs_replayed() const { return graphs_replayed_; }

 private:
  // What the last forward pass has left for a backward pass.
  enum class Saved : std::uint8_t { kNothingYet, kReady, kLost };

  const Plan& plan() const { return runner_->plan(); }
  bool optimizes() const { return options_.optimize && observers_.empty(); }
  bool IsWhole(int first, int last) const { return first == 0 && last == graph_.last_layer(); }

  void MakeRunner(Device device);
  void DemandEverything();
  void BeginForward(int first, int last, MemoryFitter::Work work);
  float EndForward(int first, int last);
  void BeginBackward(int first, int last);
  template <class Visit>
  void ForEachLayerTouched(int first, int last, const Visit& visit) const;
  void CheckParameterSizes(int first, int last) const;
  void RefreshViews(int first, int last) const;
  void RequireEverythingKept(int first, int last);
  void RunProgram(const ProgramParts& parts, const std::function<void()>& update = nullptr);
  std::vector<Task> TasksOf(const ProgramParts& parts, const std::function<void()>& update);
  void AddBackwardTasks(const ProgramParts& parts, std::vector<Task>& tasks);

  Graph& graph_;
  PlanOptions options_;
  std::vector<bool> kept_names_ = KeptNames(graph_, options_);
  Observers observers_;
  BackwardHookMaker make_hooks_;
  DataPosition position_{graph_};
  MemoryFitter memory_{graph_};
  LossSum loss_{graph_};
  LossScaler scaler_{graph_};
  std::optional<OnDemandBlobs> on_demand_;
  std::unique_ptr<PlanRunner> runner_;  // It is null only if planning has failed.
  std::map<ProgramParts, Program> programs_;
  Saved saved_ = Saved::kNothingYet;
  int reached_ = kUnlimited;  // The last layer that the current pass has run.
  std::int64_t graphs_replayed_ = 0;
};

}  // namespace framework
