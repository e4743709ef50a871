// The weighted sum of a net's losses.
#pragma once

#include <map>
#include <optional>

#include "framework/net/graph/graph.hpp"

namespace framework {

class LossSum {
 public:
  explicit LossSum(Graph& graph);

  // Puts each loss weight into its top's diff, and returns whether it wrote any. It does so only when the top has a
  // new shape, so that a script can put something else in the weight's place.
  bool WriteWeights();
  // Leaves the sum over the layers from `first` to `last` in the context's status. A training pass is marked there as
  // diverged if the sum is not finite.
  void Compute(Device device, int first, int last, bool training) const;

 private:
  Graph& graph_;
  std::map<int, std::optional<Shape>> weighted_;  // The values with a weight, and their shapes when it was written.
};

}  // namespace framework
