// The learning rate at each iteration, by the solver's `lr_policy` and warm-up.
#pragma once

#include <cstdint>
#include <string>

#include "framework/solvers/policies.hpp"

namespace framework {

class Schedule {
 public:
  explicit Schedule(const SolverDefinition& solver);

  // Returns the learning rate. It has to be called once for each iteration, in order.
  float Advance(std::int64_t iteration);
  // Returns the factor that turns an iteration's summed gradients into the ones that the update rule sees.
  float GradientScale(std::int64_t iteration) const;

  // A policy that follows the loss has to hear each iteration's smoothed loss before Advance.
  bool follows_loss() const { return policy_.follows_loss; }
  void NoteLoss(std::int64_t iteration, float loss);

  ScheduleState& state() { return state_; }
  // Returns a text such as "base_lr, which is 0.01", for a message that suggests lowering it.
  std::string DescribeLearningRate() const;

 private:
  const caffe::SolverParameter& param_;
  LearningRatePolicy policy_;
  ScheduleState state_;
};

}  // namespace framework
