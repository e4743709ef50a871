#include "framework/net/run/range_index.hpp"

#include <algorithm>

namespace framework {

RangeIndex::RangeIndex(const Plan& plan, int layers)
    : steps_{std::vector<std::vector<int>>(layers), std::vector<std::vector<int>>(layers)}, hidden_values_(steps_) {
  for (int id = 0; id < std::ssize(plan.steps); ++id) {
    const Step& step = plan.steps[id];
    steps_.Add(id, step.parts.empty() ? step.declared : step.parts.front().declared, step.declared);
  }
  for (int id = 0; id < std::ssize(plan.values); ++id) {
    const PlannedValue& value = plan.values[id];
    if (value.kept && !value.last_write()) hidden_values_.Add(id, value.producer, value.next_writer);
  }
}

void RangeIndex::Intervals::Add(int id, int first, int last) {
  starting[first].push_back(id);
  for (int layer = first + 1; layer <= last; ++layer) continuing[layer].push_back(id);
}

std::vector<int> RangeIndex::Union(const Intervals& intervals, int first, int last) {
  std::vector<int> ids = intervals.continuing[first];
  for (int layer = first; layer <= last; ++layer) {
    ids.insert(ids.end(), intervals.starting[layer].begin(), intervals.starting[layer].end());
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace framework
