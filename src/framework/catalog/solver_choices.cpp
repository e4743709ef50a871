#include "framework/families/darknet/schedule.hpp"
#include "framework/families/darknet/sgd.hpp"
#include "framework/families/detection/detection_score.hpp"
#include "framework/families/mxnet/ssd_nets.hpp"
#include "framework/families/segmentation/segmentation_score.hpp"
#include "framework/families/situation/situation_score.hpp"
#include "framework/solvers/choices.hpp"

namespace framework {

std::map<std::string, UpdateRuleFactory> UpdateRules() {
  auto rules = StandardUpdateRules();
  rules["DarknetSGD"] = darknet::MakeSgd;
  return rules;
}

std::map<std::string, LearningRatePolicy> LearningRatePolicies() {
  auto policies = StandardPolicies();
  policies["darknet"] = darknet::SchedulePolicy();
  return policies;
}

std::map<std::string, ScoreFactory> EvaluationTypes() {
  const ScoreFactory means = [](const SolverDefinition& solver, const Net& test_net) -> std::unique_ptr<Score> {
    detection::ApVersionOf(solver);  // A misspelt value is an error even where it is not used.
    if (situation::SituationScore::Suits(test_net)) return std::make_unique<situation::SituationScore>();
    if (segmentation::SegmentationScore::Suits(test_net)) return std::make_unique<segmentation::SegmentationScore>();
    return std::make_unique<MeanScore>();
  };
  return {{"classification", means}, {"detection", detection::MakeDetectionScore}};
}

void ExpandFamilyFields(SolverDefinition& solver) { mxnet::CompleteSolver(solver); }

}  // namespace framework
