// Update rules by the name that a solver's `type` gives them. Each has its files in rules/.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/compute/launch.hpp"
#include "framework/definition.hpp"
#include "framework/solvers/update_kernels.hpp"

namespace framework {

struct UpdateRule {
  int histories = 0;
  std::function<void(Device, const UpdateInputs&)> launch;
  // A factor on the rate at an iteration, counted from 0. May be empty.
  std::function<double(std::int64_t)> rate_correction;
};

template <class Rule>
UpdateRule MakeRule(Rule rule) {
  return {.histories = Rule::kHistories, .launch = [rule](Device device, const UpdateInputs& inputs) {
            Launch(device, Indices{inputs.table.packs, 4 * std::int64_t{kWide}}, Update<Rule>{inputs, rule});
          }};
}

struct RuleRegistration {
  // `make` also checks the fields that the rule reads.
  RuleRegistration(const char* type, UpdateRule (*make)(const SolverDefinition&)) noexcept;
};

UpdateRule MakeRuleFor(const SolverDefinition& solver);

}  // namespace framework
