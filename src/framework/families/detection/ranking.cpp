#include "framework/families/detection/ranking.hpp"

#include <algorithm>
#include <vector>

#include "framework/error.hpp"
#include "framework/kit/cpu/loops.hpp"

namespace framework::detection {
namespace {

void RankOnHost(const ScoreLists& lists, std::int64_t list, const RankedLists& ranked) {
  std::vector<std::uint64_t> keys;
  for (int i = 0; i < lists.length(); ++i) {
    if (const float score = lists.At(list, i); score > lists.threshold) keys.push_back(RankKey(score, i));
  }
  if (std::ssize(keys) > lists.most) {
    std::ranges::nth_element(keys, keys.begin() + lists.most);
    keys.resize(lists.most);
  }
  std::ranges::sort(keys);
  std::ranges::transform(keys, ranked.Of(list), IndexInKey);
  ranked.counts[list] = static_cast<int>(keys.size());
}

}  // namespace

RankedLists Ranking::Rank(Device device, Workspace& workspace, const ScoreLists& lists) {
  if (lists.extent.count() >= kAll) {
    throw Error(
        Text("there are ", lists.extent.count(), " scores to sort, and 2^31 is the limit; lower the batch size"));
  }
  indices_.Resize(lists.extent.count());
  counts_.Resize(lists.count());
  if (lists.extent.count() == 0) {
    std::fill_n(counts_.Overwrite(Device::kCpu), lists.count(), 0);
    return {nullptr, counts_.Modify(device), 0};
  }
  const RankedLists ranked{indices_.Overwrite(device), counts_.Overwrite(device), lists.length()};
  if (device == Device::kCpu) {
    ParallelFor(lists.count(), 8 * lists.length(), [&](std::int64_t list) { RankOnHost(lists, list, ranked); });
  } else if constexpr (kWithCuda) {
    RankOnGpu(workspace, lists, ranked);
  }
  return ranked;
}

}  // namespace framework::detection
