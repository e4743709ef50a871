// Update rules by the name that a solver's `type` gives them. Each has its arithmetic in rules/.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/definition.hpp"
#include "framework/device.hpp"
#include "framework/solvers/update_kernels.hpp"

namespace framework {

struct UpdateRule {
  int histories = 0;
  int squared_histories = 0;  // This many, at the end, add up squares, and so are never negative.
  bool decoupled_decay = false;
  std::function<void(Device, const UpdateInputs&)> launch;
  // A factor on the rate at an iteration, counted from 0. May be empty.
  std::function<double(std::int64_t)> rate_correction;
};

// Also checks the fields that the rule reads.
UpdateRule MakeRuleFor(const SolverDefinition& solver);

}  // namespace framework
