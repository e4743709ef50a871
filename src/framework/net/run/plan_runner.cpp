#include "framework/net/run/plan_runner.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>
#include <utility>

#include "framework/compute/copy.hpp"

namespace framework {

PlanRunner::PlanRunner(Plan plan, int layers, MemoryFitter& memory, const Observers& observers)
    : plan_(std::move(plan)), index_(plan_, layers), memory_(memory), observers_(observers) {
  steps_.reserve(plan_.steps.size());
  for (const Step& step : plan_.steps) steps_.emplace_back(step, plan_);

  const auto computes = [](const StepRunner& step) { return !step.bottom().empty(); };
  const std::ptrdiff_t first =
      plan_.arena.empty() ? std::ranges::find_if(steps_, computes) - steps_.begin() : plan_.arena.first_use();
  first_to_allocate_ = &steps_[std::min(first, std::ssize(steps_) - 1)];
}

void PlanRunner::Expect(int last_layer, MemoryFitter::Work work) {
  last_layer_ = last_layer;
  work_ = work;
}

Task PlanRunner::ForwardTask(StepRunner& step) {
  const auto prepare = [this, &step] {
    NoteReshape(step.Reshape());
    if (&step == first_to_allocate_) FitMemory();
  };
  const auto run = [this, &step] {
    Notify(Moment::kBeforeForward, step);
    step.Forward();
    Notify(Moment::kAfterForward, step);
    Poison(step.step().dead_after_forward);
  };
  return {.run = run, .replayable = step.step().traits.replayable, .prepare = prepare};
}

Task PlanRunner::BackwardTask(StepRunner& step) {
  const auto run = [this, &step] {
    Notify(Moment::kBeforeBackward, step);
    if (step.step().needs_backward) step.Backward();  // Observers hear of the other steps too.
    Notify(Moment::kAfterBackward, step);
    Poison(step.step().dead_after_backward);
  };
  return {.run = run, .replayable = step.step().traits.replayable, .prepare = [&step] {
            if (step.step().needs_backward) step.CheckShapes();
          }};
}

// Before a pass first uses memory, that memory is fitted to as many of the pass's shapes as can be known by then.
void PlanRunner::FitMemory() {
  const auto is_predictable = [this](const StepRunner& next) {
    return next.step().traits.replayable && next.step().declared <= last_layer_;
  };
  for (StepRunner& next : std::span(first_to_allocate_, &steps_.back() + 1) | std::views::take_while(is_predictable)) {
    NoteReshape(next.Reshape());
  }
  NoteReshape(plan_.arena.Refit());
  memory_.Fit(plan_, work_, shapes_);
}

void PlanRunner::Notify(Moment moment, const StepRunner& step) const {
  for (const Observer& observer : observers_ | std::views::values) observer(moment, step);
}

void PlanRunner::Poison(const std::vector<Buffer*>& dead) const {
  if (!plan_.options.poison_dead_memory) return;
  for (Buffer* buffer : dead) Fill(plan_.device, *buffer, std::numeric_limits<float>::quiet_NaN());
}

}  // namespace framework
