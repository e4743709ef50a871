// What a solver's `type`, `lr_policy` and `eval_type` can name. These are defined in catalog/, which adds the
// families' entries to Caffe's.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "framework/net/score.hpp"
#include "framework/solvers/policies.hpp"
#include "framework/solvers/rule.hpp"

namespace framework {

// A factory also checks the solver's fields, and that the net's outputs suit the score.
using ScoreFactory = std::unique_ptr<Score> (*)(const SolverDefinition& solver, const Net& test_net);

std::map<std::string, UpdateRuleFactory> UpdateRules();
std::map<std::string, LearningRatePolicy> LearningRatePolicies();
std::map<std::string, ScoreFactory> EvaluationTypes();

// Turns the fields that a model family has added to the solver into Caffe's own, such as the nets.
void ExpandFamilyFields(SolverDefinition& solver);

}  // namespace framework
