// The solver type "DarknetSGD".
#pragma once

#include "framework/families/darknet/sgd_kernels.hpp"
#include "framework/solvers/rule.hpp"

namespace framework::darknet {

inline UpdateRule MakeSgd(const SolverDefinition& solver) { return UpdateRuleOf(Sgd{solver.param.momentum()}); }

}  // namespace framework::darknet
