#include "framework/families/detection/selection.hpp"

#include <algorithm>
#include <numeric>

#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"

namespace framework::detection {
namespace {

void WriteNothingFound(std::int64_t images, Blob& top) {
  top.Reshape({1, 1, images, kDetectionColumns});
  auto* rows = static_cast<float*>(top.data_buffer()->Overwrite(Device::kCpu));
  std::fill_n(rows, top.count(), -1.F);
  for (std::int64_t i = 0; i < images; ++i) rows[i * kDetectionColumns] = static_cast<float>(i);
}

}  // namespace

void DetectionSelector::Select(Device device, Workspace& workspace, const ScoreLists& scores, const BoxLists& boxes,
                               const NmsRule& rule, Blob& top) {
  const RankedLists ranked = ranking_.Rank(device, workspace, scores);
  Suppress(device, scores, {ranked, boxes, rule});
  if (rule.most_kept != kAll && scores.extent.inner > 1) {
    Launch(device, Jobs{scores.extent.outer, 512 * scores.extent.inner}, KeepBest{scores, ranked, rule.most_kept});
  }

  const std::span<const int> counts(ranking_.counts_on_host(), scores.count());
  const int total = std::reduce(counts.begin(), counts.end());
  if (total == 0) return WriteNothingFound(scores.extent.outer, top);
  first_rows_.Resize(scores.count());
  std::exclusive_scan(counts.begin(), counts.end(), first_rows_.Overwrite(Device::kCpu), 0);
  top.Reshape({1, 1, total, kDetectionColumns});
  const std::int64_t longest = std::ranges::max(counts);
  Launch(device, Indices{scores.count() * longest, kDetectionColumns},
         WriteDetections{scores, boxes, ranked, longest, first_rows_.Read(device),
                         static_cast<float*>(top.data_buffer()->Overwrite(device))});
}

}  // namespace framework::detection
