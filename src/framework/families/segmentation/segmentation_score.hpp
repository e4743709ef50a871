// Scores a segmentation over a whole test set. The mean of the batches' IoUs would be another number.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/definition.hpp"
#include "framework/layers/forks/segmentation/class_counts.hpp"
#include "framework/net/score.hpp"

namespace framework::segmentation {

// Adds a SegAccuracy beside each Accuracy of a net that reads masks through a fork's data layer, unless it has one.
void AddSegAccuracy(NetDefinition& net);

class SegmentationScore final : public Score {
 public:
  static bool Suits(const Net& net);  // Returns whether an output comes from SegAccuracy.

  // Returns the means of the other outputs, and then the pixel accuracy, the mean class accuracy and the mean IoU.
  std::vector<OutputValue> Summarize() const override;
  float loss() const override { return means_.loss(); }

 private:
  void AddOutputs(const Net& net, const PassResults& results, double weight) override;

  MeanScore means_;
  std::map<std::string, ClassCounts> counts_;  // By the name of the output.
};

}  // namespace framework::segmentation
