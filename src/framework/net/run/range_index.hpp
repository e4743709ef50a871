// Finds what a range of declared layers touches, so that running a few layers does not cost a walk over the whole net.
#pragma once

#include <vector>

#include "framework/net/plan/plan.hpp"

namespace framework {

// Both ends of a range are included. The results are indices into the plan's lists, in rising order.
class RangeIndex {
 public:
  RangeIndex(const Plan& plan, int layers);

  // Returns the steps that cover, or reach across, a layer of the range.
  std::vector<int> StepsIn(int first, int last) const { return Union(steps_, first, last); }
  // Returns the earlier writes under kept names that are alive somewhere in the range.
  std::vector<int> HiddenValuesIn(int first, int last) const { return Union(hidden_values_, first, last); }

 private:
  // Each entry is listed for the layer at which it starts, and for the later ones that it reaches.
  struct Intervals {
    std::vector<std::vector<int>> starting;
    std::vector<std::vector<int>> continuing;

    void Add(int id, int first, int last);
  };

  static std::vector<int> Union(const Intervals& intervals, int first, int last);

  Intervals steps_;
  Intervals hidden_values_;
};

}  // namespace framework
