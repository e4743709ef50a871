#include "framework/solvers/rules/sgd.hpp"

#include "framework/solvers/rule.hpp"

namespace framework {
namespace {

const RuleRegistration kSgd("SGD",
                            [](const SolverDefinition& solver) { return MakeRule(Sgd{solver.param.momentum()}); });

}  // namespace
}  // namespace framework
