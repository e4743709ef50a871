// Accumulates imSitu's measures over many batches, for a net with an output from SituationEvaluate.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/net/score.hpp"

namespace framework::situation {

// A row of SituationEvaluate's top, which describes one image.
struct ImageOutcome {
  float verb;
  float is_top1;  // Whether the true verb is the best one.
  float is_top5;
  float roles;
  float right_roles;  // In the frame of the true verb, wherever that verb ranks.
  float is_rare;
};

inline constexpr int kOutcomeColumns = sizeof(ImageOutcome) / sizeof(float);

class SituationScore final : public Score {
 public:
  static bool Suits(const Net& net);

  // Returns the means of the other outputs, and then the measures over all images and over the rare ones.
  std::vector<OutputValue> Summarize() const override;
  float loss() const override { return means_.loss(); }

 private:
  void AddOutputs(const Net& net, const PassResults& results, double weight) override;

  MeanScore means_;
  std::map<std::string, std::vector<ImageOutcome>> outcomes_;  // By the name of the output.
};

}  // namespace framework::situation
