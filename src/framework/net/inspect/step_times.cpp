#include "framework/net/inspect/step_times.hpp"

#include "framework/compute/timing.hpp"

namespace framework {
namespace {

StepTime UntimedStep(const Step& step) {
  if (step.converts) return {.name = "input of " + step.layer->name()};
  StepTime time;
  for (const Step& part : step.declared_steps()) {
    time.name += (time.layers.empty() ? "" : " + ") + part.layer->name();
    time.layers.push_back(part.declared);
  }
  return time;
}

}  // namespace

std::vector<StepTime> TimeSteps(Executor& executor, int iterations) {
  const Plan& plan = executor.PlanFor(CurrentDevice());
  std::vector<StepTime> times;
  times.reserve(plan.steps.size());
  for (const Step& step : plan.steps) times.push_back(UntimedStep(step));

  const auto adding_to = [&](double StepTime::* milliseconds) {
    return [&, milliseconds](const StepRunner& runner, const Task& task) {
      times[&runner.step() - plan.steps.data()].*milliseconds += Milliseconds(plan.device, task) / iterations;
      return true;
    };
  };
  for (int iteration = 0; iteration < iterations; ++iteration) {
    executor.VisitForward(adding_to(&StepTime::forward_ms));
    if (!executor.options().forward_only) executor.VisitBackward(adding_to(&StepTime::backward_ms));
  }
  return times;
}

}  // namespace framework
