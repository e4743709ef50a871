// Update rules by the name that a solver's `type` gives them. Each has its arithmetic in rules/.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "framework/definition.hpp"
#include "framework/device.hpp"
#include "framework/kit/launch.hpp"
#include "framework/solvers/update_kernels.hpp"

namespace framework {

struct UpdateRule {
  int histories = 0;
  int squared_histories = 0;  // The last this many histories add up squares, and so are never negative.
  bool decoupled_decay = false;
  std::function<void(Device, const UpdateInputs&)> launch;
  // A factor on the learning rate at an iteration, counted from 0. It may be empty.
  std::function<double(std::int64_t)> bias_correction;
};

// A .cu file has to instantiate the kernel Update<Rule>.
template <class Rule>
UpdateRule UpdateRuleOf(Rule rule, int squared_histories = 0) {
  return {.histories = Rule::kHistories,
          .squared_histories = squared_histories,
          .launch = [rule](Device device, const UpdateInputs& inputs) {
            Launch(device, Indices{inputs.table.packs, 4 * std::int64_t{kWide}}, Update<Rule>{inputs, rule});
          }};
}

// A factory also checks the fields that its rule reads.
using UpdateRuleFactory = UpdateRule (*)(const SolverDefinition&);

std::map<std::string, UpdateRuleFactory> StandardUpdateRules();

}  // namespace framework
