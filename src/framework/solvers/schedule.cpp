#include "framework/solvers/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "framework/solvers/choices.hpp"
#include "framework/solvers/fields.hpp"

namespace framework {

Schedule::Schedule(const SolverDefinition& solver)
    : param_(solver.param), policy_(Choose(solver, "lr_policy", param_.lr_policy(), LearningRatePolicies())) {
  if (policy_.check != nullptr) policy_.check(solver);
}

float Schedule::Advance(std::int64_t iteration) {
  const double floor = policy_.reads_min_lr ? -INFINITY : param_.min_lr();
  const double learning_rate = std::max(policy_.learning_rate(param_, iteration, state_), floor);
  if (iteration >= param_.warmup_iter()) return static_cast<float>(learning_rate);
  const double progress = static_cast<double>(iteration) / param_.warmup_iter();
  return static_cast<float>(std::lerp(double{param_.warmup_start_lr()}, learning_rate, progress));
}

float Schedule::GradientScale(std::int64_t iteration) const {
  const float divisor = policy_.gradient_divisor != nullptr ? policy_.gradient_divisor(param_, iteration) : 1;
  return 1 / static_cast<float>(param_.iter_size()) / divisor;
}

void Schedule::NoteLoss(std::int64_t iteration, float loss) {
  if (loss < state_.plateau.minimum_loss) state_.plateau = {.minimum_loss = loss, .last_event = iteration};
}

std::string Schedule::DescribeLearningRate() const {
  return policy_.name_in_messages != nullptr ? policy_.name_in_messages : Text("base_lr, which is ", param_.base_lr());
}

}  // namespace framework
