// Greedy non-maximum suppression: going down a ranked list, a box is kept unless it overlaps one that has been kept.
#pragma once

#include <cstdint>

#include "framework/box.hpp"
#include "framework/families/detection/ranking.hpp"

namespace framework::detection {

struct NmsRule {
  enum class Measure : std::uint8_t { kIoU, kPixelIoU, kDistanceIoU };

  float threshold = 0.5F;  // The largest overlap that a box may have with a kept one.
  float eta = 1;           // Each box that is kept multiplies a threshold above 0.5 by this, which is 1 or less.
  Measure measure = Measure::kIoU;
  float distance_power = 1;  // The exponent of the distance penalty in kDistanceIoU.
  float least_area = 0;      // Smaller boxes are dropped.
  int most_kept = kAll;      // The limit applies to each list.

  HOST_DEVICE float Overlap(const Box& a, const Box& b) const {
    if (measure == Measure::kIoU) return IoU(a, b);
    return measure == Measure::kPixelIoU ? PixelIoU(a, b) : DistanceIoU(a, b, distance_power);
  }
};

// The boxes that go with ScoreLists of images x candidates x classes.
struct BoxLists {
  const Box* boxes;  // The shape is images x candidates, and also x classes with `per_class`.
  Extent extent;     // The extent of the scores.
  bool per_class = false;
  bool per_image = true;  // If false, all images share the boxes of the first.

  struct List {
    const Box* first;
    std::int64_t stride;

    HOST_DEVICE Box operator[](std::int64_t index) const { return first[index * stride]; }
  };

  HOST_DEVICE List Of(std::int64_t list) const {
    const std::int64_t label = TakeCoordinate(list, extent.inner);
    const std::int64_t stride = per_class ? extent.inner : 1;
    return {boxes + (per_image ? list * extent.channels * stride : 0) + (per_class ? label : 0), stride};
  }
};

// This kernel runs over Jobs, one for each list, and removes the suppressed candidates in place.
//
// In each round, every thread of the team takes one candidate, and finds its largest overlap with the boxes kept in
// earlier rounds. Then the first candidate that is not suppressed is kept, the others are compared with it, and so on.
// No table of overlaps is made, so a list may have any length.
struct RunNms {
  RankedLists ranked;
  BoxLists boxes;
  NmsRule rule;

  template <class Team>
  HOST_DEVICE void operator()(Team team, std::int64_t list) const {
    int* indices = ranked.Of(list);
    const BoxLists::List box_of = boxes.Of(list);
    const int count = ranked.counts[list];
    float threshold = rule.threshold;
    int kept = 0;
    for (std::int64_t first = 0; first < count && kept < rule.most_kept; first += team.size()) {
      const bool present = first + team.rank() < count;
      const int index = present ? indices[first + team.rank()] : 0;
      const Box box = box_of[index];
      bool waiting = present && box.area() >= rule.least_area;
      float overlap = kNoScore;
      for (int k = 0; waiting && k < kept && overlap <= threshold; ++k) {
        overlap = Max(overlap, rule.Overlap(box_of[indices[k]], box));
      }
      const std::uint64_t own_key = static_cast<std::uint64_t>(team.rank()) << 32 | static_cast<std::uint32_t>(index);
      while (kept < rule.most_kept) {
        waiting = waiting && overlap <= threshold;  // The threshold never rises.
        const std::uint64_t next = team.Least(waiting ? own_key : kLastKey);
        if (next == kLastKey) break;
        if (next == own_key) {
          indices[kept] = index;
          waiting = false;
        }
        if (waiting) overlap = Max(overlap, rule.Overlap(box_of[IndexInKey(next)], box));
        ++kept;
        if (threshold > 0.5F) threshold *= rule.eta;
      }
    }
    team.Sync();  // Every thread must have read the count before it is overwritten.
    if (team.rank() == 0) ranked.counts[list] = kept;
  }
};

// Runs the kernel over the lists. On the CPU, a box of a long list is compared only with the kept boxes near it.
void Suppress(Device device, const ScoreLists& lists, const RunNms& nms);

}  // namespace framework::detection
