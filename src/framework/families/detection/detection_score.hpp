// The mean average precision of a net whose outputs are DetectionEvaluate's, over many batches.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/families/detection/average_precision.hpp"
#include "framework/net/score.hpp"

namespace framework::detection {

using ApVersion = double (PrecisionCurve::*)() const;
const std::map<std::string, ApVersion>& ApVersions();  // By the names that `ap_version` takes.
ApVersion ApVersionOf(const SolverDefinition& solver);

class DetectionScore final : public Score {
 public:
  // With `logs_classes`, summarising logs the figure of each class, as in "class3: 0.65".
  DetectionScore(ApVersion version, bool logs_classes) : version_(version), logs_classes_(logs_classes) {}

  // Whether every output has the shape of DetectionEvaluate's top.
  static bool GivesMatches(const Net& net);

  // For each output, the mean over the classes that it counts.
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

// The score of a solver's test net under eval_type "detection". Throws unless the net gives matches.
std::unique_ptr<Score> MakeDetectionScore(const SolverDefinition& solver, const Net& test_net);

}  // namespace framework::detection
