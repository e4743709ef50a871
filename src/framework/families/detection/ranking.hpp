// Sorts many lists of scores at once, on either device.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "framework/kit/array.hpp"
#include "framework/kit/domains.hpp"
#include "framework/kit/workspace.hpp"

namespace framework::detection {

inline constexpr int kAll = std::numeric_limits<int>::max();  // As a limit on a count, it means no limit.
inline constexpr float kNoScore = -std::numeric_limits<float>::infinity();

// Returns a key that sorts scores in descending order.
HOST_DEVICE std::uint32_t DescendingKey(float score) {
  const std::uint32_t bits = score == 0 ? 0 : BitsOf(score);  // +0 and -0 get the same key.
  return (bits >> 31) != 0 ? bits : bits ^ 0x7FFFFFFF;
}

// Returns a key that sorts by descending score, and then by ascending index.
HOST_DEVICE std::uint64_t RankKey(float score, int index) {
  return std::uint64_t{DescendingKey(score)} << 32 | static_cast<std::uint32_t>(index);
}
HOST_DEVICE int IndexInKey(std::uint64_t key) { return static_cast<int>(key & 0xFFFFFFFF); }
inline constexpr std::uint64_t kLastKey = ~std::uint64_t{0};  // It sorts after the key of every score.

// Each line along the middle axis of an array is one list. For scores of images x priors x classes, a list is one class
// in one image.
struct ScoreLists {
  const float* scores;
  Extent extent;
  float threshold = kNoScore;       // A candidate scores above this, so NaN is never one.
  std::int64_t skipped_inner = -1;  // The lists at this index of the last axis have no candidates.
  int most = kAll;                  // Each list keeps at most this many candidates.

  HOST_DEVICE std::int64_t count() const { return extent.outer * extent.inner; }
  HOST_DEVICE std::int64_t length() const { return extent.channels; }
  HOST_DEVICE float At(std::int64_t list, std::int64_t index) const {
    const std::int64_t inner = TakeCoordinate(list, extent.inner);
    return inner == skipped_inner ? kNoScore : scores[(list * extent.channels + index) * extent.inner + inner];
  }
};

// The indices of each list's candidates, best first, and the lower index first in a tie.
struct RankedLists {
  int* indices;
  int* counts;
  std::int64_t length;  // The capacity of each list.

  HOST_DEVICE int* Of(std::int64_t list) const { return indices + list * length; }
};

class Ranking {
 public:
  // The result is on `device`, and is valid until the next call. On the GPU this only queues work.
  RankedLists Rank(Device device, Workspace& workspace, const ScoreLists& lists);
  const int* counts_on_host() const { return counts_.Read(Device::kCpu); }

 private:
  Array<int> indices_;
  Array<int> counts_;
};

void RankOnGpu(Workspace& workspace, const ScoreLists& lists, const RankedLists& ranked);

}  // namespace framework::detection
