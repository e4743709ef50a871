// A plan with a runner for each of its steps, and the tasks that run them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/net/plan/plan.hpp"
#include "framework/net/run/memory_fitter.hpp"
#include "framework/net/run/program.hpp"
#include "framework/net/run/range_index.hpp"
#include "framework/net/run/step_runner.hpp"

namespace framework {

enum class Moment : std::uint8_t { kBeforeForward, kAfterForward, kBeforeBackward, kAfterBackward };
using Observer = std::function<void(Moment, const StepRunner&)>;
using Observers = std::map<std::string, Observer>;

class PlanRunner {
 public:
  PlanRunner(Plan plan, int layers, MemoryFitter& memory, const Observers& observers);
  PlanRunner(const PlanRunner&) = delete;
  PlanRunner& operator=(const PlanRunner&) = delete;
  ~PlanRunner() = default;

  const Plan& plan() const { return plan_; }
  const RangeIndex& index() const { return index_; }
  std::vector<StepRunner>& steps() { return steps_; }

  // Returns a counter that changes whenever a shape does.
  const std::uint64_t& shapes() const { return shapes_; }
  void NoteReshape(bool has_changed) { shapes_ += has_changed ? 1 : 0; }

  // Says how far the coming forward pass will go, and whether a solver runs it, so that memory can be fitted to it.
  void Expect(int last_layer, MemoryFitter::Work work);

  Task ForwardTask(StepRunner& step);
  Task BackwardTask(StepRunner& step);

 private:
  void FitMemory();
  void Notify(Moment moment, const StepRunner& step) const;
  void Poison(const std::vector<Buffer*>& dead) const;

  Plan plan_;
  RangeIndex index_;
  MemoryFitter& memory_;
  const Observers& observers_;
  std::vector<StepRunner> steps_;
  StepRunner* first_to_allocate_ = nullptr;
  std::uint64_t shapes_ = 0;
  int last_layer_ = kUnlimited;
  MemoryFitter::Work work_ = MemoryFitter::Work::kForward;
};

}  // namespace framework
