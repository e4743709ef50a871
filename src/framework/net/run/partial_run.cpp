#include "framework/net/run/partial_run.hpp"

#include <memory>
#include <ranges>
#include <utility>

#include "framework/compute/copy.hpp"

namespace framework {
namespace {

// Repeats a fused step's last forward pass, for the sake of what its parts save for their backward passes. Parts from
// declared layer `end` on are left out, and running statistics and what users see stay as they are.
void RepeatAsParts(PlanRunner& runner, StepRunner& fused, int end) {
  const Device device = runner.plan().device;
  std::vector<std::pair<Blob*, std::unique_ptr<Blob>>> preserved;
  const auto preserve = [&](Blob& blob) {
    CopyData(device, blob, *preserved.emplace_back(&blob, std::make_unique<Blob>(blob.shape())).second);
  };
  for (StepRunner& part : fused.parts()) {
    if (part.step().declared >= end) {
      preserve(*part.bottom()[0]);  // The run resumes here, with what the user may have written.
      break;
    }
    for (const auto& parameter : part.step().layer->blobs()) preserve(*parameter);
  }
  for (StepRunner& part : fused.parts()) {
    if (part.step().declared < end) runner.ForwardTask(part)();
  }
  for (const auto& [blob, copy] : preserved) CopyData(device, *copy, *blob);
  fused.set_ran_as_parts(true);
}

}  // namespace

void RunLayersForward(PlanRunner& runner, int first, int last) {
  const auto run = [&](StepRunner& step) {
    if (step.step().declared < first || step.step().declared > last) return false;
    runner.ForwardTask(step)();
    return true;
  };
  for (const int id : runner.index().StepsIn(first, last)) {
    StepRunner& step = runner.steps()[id];
    if (step.parts().empty() || (first <= step.first_layer() && step.step().declared <= last)) {
      if (run(step)) step.set_ran_as_parts(false);
      continue;
    }
    // Parts before the range keep what they saved, unless they last ran fused.
    const bool resumes = step.first_layer() < first && first <= step.step().declared;
    if (resumes && !step.ran_as_parts() && step.step().needs_backward) RepeatAsParts(runner, step, first);
    for (StepRunner& part : step.parts()) {
      if (run(part)) step.set_ran_as_parts(true);
    }
  }
}

void RunLayersBackward(PlanRunner& runner, int first, int last) {
  const auto run = [&](StepRunner& step) {
    const int layer = step.step().declared;
    if (first <= layer && layer <= last) runner.BackwardTask(step)();
  };
  const std::vector<int> ids = runner.index().StepsIn(first, last);
  for (const int id : ids | std::views::reverse) {
    StepRunner& step = runner.steps()[id];
    if (!step.step().needs_backward && !step.parts().empty()) continue;
    const bool is_cut = step.first_layer() < first || step.step().declared > last;
    if (is_cut && !step.ran_as_parts()) RepeatAsParts(runner, step, step.step().declared + 1);
    if (step.ran_as_parts()) {
      for (StepRunner& part : step.parts() | std::views::reverse) run(part);
    } else {
      run(step);
    }
  }
}

}  // namespace framework
