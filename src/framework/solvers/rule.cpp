#include "framework/solvers/rule.hpp"

#include <map>
#include <string>

#include "framework/solvers/fields.hpp"

namespace framework {
namespace {

std::map<std::string, UpdateRule (*)(const SolverDefinition&)>& Rules() {
  static std::map<std::string, UpdateRule (*)(const SolverDefinition&)> rules;
  return rules;
}

}  // namespace

RuleRegistration::RuleRegistration(const char* type, UpdateRule (*make)(const SolverDefinition&)) noexcept {
  Rules()[type] = make;
}

UpdateRule MakeRuleFor(const SolverDefinition& solver) {
  return Choose(solver, "type", solver.param.type(), Rules())(solver);
}

}  // namespace framework
