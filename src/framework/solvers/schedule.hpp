// The learning rate at each iteration, by the solver's `lr_policy` and warm-up.
#pragma once

#include <cstdint>

#include "framework/definition.hpp"

namespace framework {

class Schedule {
 public:
  explicit Schedule(const SolverDefinition& solver);

  // To be called once for each iteration, in order: `multistep` takes at most one step a call.
  float Advance(std::int64_t iteration);

  // How often the rate has dropped. Solver states hold it.
  int current_step() const { return current_step_; }
  void set_current_step(int step) { current_step_ = step; }

 private:
  enum class Policy : std::uint8_t { kFixed, kStep, kMultistep, kExp, kInv, kPoly, kSigmoid, kCosine };

  double Factor(std::int64_t iteration);

  const caffe::SolverParameter& param_;
  Policy policy_;
  int current_step_ = 0;
};

}  // namespace framework
