// Accumulates the mean average precision over many batches, for a net whose outputs come from DetectionEvaluate.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/families/detection/average_precision.hpp"
#include "framework/net/score.hpp"

namespace framework::detection {

using ApVersion = double (PrecisionCurve::*)() const;
const std::map<std::string, ApVersion>& ApVersions();  // The keys are the values of `ap_version`.
ApVersion ApVersionOf(const SolverDefinition& solver);

class DetectionScore final : public Score {
 public:
  // With `logs_classes`, Summarize logs the average precision of each class, as in "class3: 0.65".
  DetectionScore(ApVersion version, bool logs_classes) : version_(version), logs_classes_(logs_classes) {}

  // Returns whether every output has the shape of DetectionEvaluate's top.
  static bool GivesMatches(const Net& net);

  // Returns each output's mean over the classes for which it has a count of ground truth.
  std::vector<OutputValue> Summarize() const override;

 private:
  struct ClassResults {
    PrecisionCurve curve;
    bool counted = false;
  };

  void AddOutputs(const Net& net, const PassResults& pass, double weight) override;

  ApVersion version_;
  bool logs_classes_;
  std::map<std::string, std::map<int, ClassResults>> outputs_;
};

// Makes the score of a solver's test net under eval_type "detection". Throws unless GivesMatches holds for the net.
std::unique_ptr<Score> MakeDetectionScore(const SolverDefinition& solver, const Net& test_net);

}  // namespace framework::detection
