// The mean average precision of a net whose outputs are DetectionEvaluate's, over many batches.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "framework/families/detection/average_precision.hpp"
#include "framework/net/score.hpp"

namespace framework::detection {

using ApVersion = double (PrecisionCurve::*)() const;
const std::map<std::string, ApVersion>& ApVersions();  // By the names that `ap_version` takes.

class DetectionScore {
 public:
  // Whether every output has the shape of DetectionEvaluate's top.
  static bool GivesMatches(const Net& net);
  static void RequireMatches(const Net& net, const Origin& asked_at);

  void AddBatch(Net& net);  // Runs one forward pass.
  void Add(const Net& net, const PassResults& pass);

  float loss() const { return batches_ > 0 ? static_cast<float>(loss_sum_ / static_cast<double>(batches_)) : 0; }
  // For each output, the mean over the classes that it counts. May log the figure of each of them, as "class3: 0.65".
  std::vector<OutputValue> Means(ApVersion version, bool log_classes) const;

 private:
  struct ClassResults {
    PrecisionCurve curve;
    bool counted = false;
  };

  std::map<std::string, std::map<int, ClassResults>> outputs_;
  double loss_sum_ = 0;
  std::int64_t batches_ = 0;
};

}  // namespace framework::detection
