#include "framework/families/detection/nms.hpp"

#include "framework/families/detection/box_grid.hpp"
#include "framework/kit/launch.hpp"

namespace framework::detection {
namespace {

// Keeps what RunNms would keep. With a threshold of 0 or more, only a box that a candidate touches can suppress it.
void SuppressWithGrid(const RunNms& nms, std::int64_t list) {
  const NmsRule& rule = nms.rule;
  const BoxLists::List box_of = nms.boxes.Of(list);
  const float margin = rule.measure == NmsRule::Measure::kPixelIoU ? 1 : 0;
  int* indices = nms.ranked.Of(list);
  BoxGrid grid;
  float threshold = rule.threshold;
  int kept = 0;
  for (int i = 0; i < nms.ranked.counts[list] && kept < rule.most_kept; ++i) {
    const int index = indices[i];
    const Box box = box_of[index];
    const Box covered{box.x1, box.y1, box.x2 + margin, box.y2 + margin};
    bool survives = box.area() >= rule.least_area;
    grid.ForEachNear(covered, threshold,
                     [&](int other) { return survives = survives && rule.Overlap(box_of[other], box) <= threshold; });
    if (!survives) continue;
    indices[kept++] = index;
    grid.Add(covered, index);
    if (threshold > 0.5F) threshold *= rule.eta;
  }
  nms.ranked.counts[list] = kept;
}

}  // namespace

void Suppress(Device device, const ScoreLists& lists, const RunNms& nms) {
  constexpr int kLongList = 2000;
  const Jobs jobs{lists.count(), 64 * lists.length()};
  if (device == Device::kGpu || nms.rule.threshold < 0 || nms.rule.eta < 0) return Launch(device, jobs, nms);
  cpu::Loop(jobs, [&](auto team, std::int64_t list) {
    const bool is_long = std::min(nms.ranked.counts[list], nms.rule.most_kept) > kLongList;
    is_long ? SuppressWithGrid(nms, list) : nms(team, list);
  });
}

}  // namespace framework::detection
