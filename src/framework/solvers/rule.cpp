#include "framework/solvers/rule.hpp"

#include <cmath>

#include "framework/solvers/fields.hpp"
#include "framework/solvers/rules/adadelta.hpp"
#include "framework/solvers/rules/adagrad.hpp"
#include "framework/solvers/rules/adam.hpp"
#include "framework/solvers/rules/nesterov.hpp"
#include "framework/solvers/rules/rmsprop.hpp"
#include "framework/solvers/rules/sgd.hpp"

namespace framework {
namespace {

// Checks a decay rate, which is the share of a running mean that survives an iteration.
float Decay(const SolverDefinition& solver, const char* field, float value) {
  if (value >= 0 && value < 1) return value;
  FailField(solver, field, " is ", value, ", but ", solver.param.type(), " needs at least 0 and less than 1");
}

float Delta(const SolverDefinition& solver) {
  const float delta = solver.param.delta();
  if (!std::isfinite(delta) || delta < 0) FailField(solver, "delta", " is ", delta, "; use a small positive number");
  return delta;
}

void RefuseMomentum(const SolverDefinition& solver) {
  if (solver.param.momentum() == 0) return;
  FailField(solver, "momentum", " is ", solver.param.momentum(), ", but ", solver.param.type(),
            " has no momentum; remove the field, or use type \"Adam\"");
}

UpdateRule MakeSgd(const SolverDefinition& solver) { return UpdateRuleOf(Sgd{solver.param.momentum()}); }

UpdateRule MakeNesterov(const SolverDefinition& solver) { return UpdateRuleOf(Nesterov{solver.param.momentum()}); }

UpdateRule MakeAdaGrad(const SolverDefinition& solver) {
  RefuseMomentum(solver);
  return UpdateRuleOf(AdaGrad{Delta(solver)}, /*squared_histories=*/1);
}

UpdateRule MakeRmsProp(const SolverDefinition& solver) {
  RefuseMomentum(solver);
  return UpdateRuleOf(RmsProp{Decay(solver, "rms_decay", solver.param.rms_decay()), Delta(solver)},
                      /*squared_histories=*/1);
}

UpdateRule MakeAdaDelta(const SolverDefinition& solver) {
  if (Delta(solver) == 0) FailField(solver, "delta", " is 0, with which AdaDelta never takes a step; try 1e-6");
  return UpdateRuleOf(AdaDelta{Decay(solver, "momentum", solver.param.momentum()), Delta(solver)},
                      /*squared_histories=*/2);
}

UpdateRule MakeAdam(const SolverDefinition& solver) {
  const Adam adam{Decay(solver, "momentum", solver.param.momentum()),
                  Decay(solver, "momentum2", solver.param.momentum2()), Delta(solver)};
  UpdateRule rule = UpdateRuleOf(adam, /*squared_histories=*/1);
  rule.bias_correction = [adam](std::int64_t iteration) { return adam.Correction(iteration); };
  return rule;
}

// Loshchilov and Hutter, 2019.
UpdateRule MakeAdamW(const SolverDefinition& solver) {
  UpdateRule rule = MakeAdam(solver);
  rule.decoupled_decay = true;
  return rule;
}

}  // namespace

std::map<std::string, UpdateRuleFactory> StandardUpdateRules() {
  return {{"SGD", MakeSgd},           {"Nesterov", MakeNesterov}, {"AdaGrad", MakeAdaGrad}, {"RMSProp", MakeRmsProp},
          {"AdaDelta", MakeAdaDelta}, {"Adam", MakeAdam},         {"AdamW", MakeAdamW}};
}

}  // namespace framework
