// The C interface's functions on arrays of detections.
#include <functional>
#include <span>

#include "compat/darknet/support.hpp"

namespace framework::darknet::c {
namespace {

using Overlap = std::function<float(const detection::Box&, const detection::Box&)>;

detection::Box CornersOf(const ::detection& found) {
  return detection::Box::Around(found.bbox.x, found.bbox.y, found.bbox.w, found.bbox.h);
}

// Sorts the detections by a score, and has `drop` deal with each that overlaps a better one. Only scores above 0 count.
void Suppress(std::span<::detection> all, const auto& score_of, const Overlap& overlap, float threshold,
              const auto& drop) {
  const auto rest = std::ranges::stable_partition(all, [&](const ::detection& found) { return score_of(found) > 0; });
  const std::span scored(all.begin(), rest.begin());
  std::ranges::stable_sort(scored, std::greater(), score_of);
  for (std::size_t i = 0; i < scored.size(); ++i) {
    if (score_of(scored[i]) == 0) continue;
    for (::detection& other : scored.subspan(i + 1)) {
      if (overlap(CornersOf(scored[i]), CornersOf(other)) > threshold) drop(other);
    }
  }
}

void SuppressEachClass(::detection* all, int count, int classes, const Overlap& overlap, float threshold) {
  for (int c = 0; c < classes; ++c) {
    Suppress(
        {all, all + count}, [c](const ::detection& found) { return c < found.classes ? found.prob[c] : 0; }, overlap,
        threshold, [c](::detection& found) { found.prob[c] = 0; });
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are Darknet's.
extern "C" {

void do_nms_sort(::detection* dets, int count, int classes, float thresh) {
  SuppressEachClass(dets, count, classes, detection::IoU, thresh);
}

void diounms_sort(::detection* dets, int count, int classes, float thresh, int kind, float beta) {
  constexpr int kGreedy = 1;
  constexpr int kDistance = 2;
  constexpr int kCorners = 3;
  if (kind == kCorners) do_nms_sort(dets, count, classes, thresh);
  if (kind != kGreedy && kind != kDistance) return;
  const float power = kind == kGreedy ? 0.6F : beta;
  SuppressEachClass(
      dets, count, classes, [power](const auto& a, const auto& b) { return detection::DistanceIoU(a, b, power); },
      thresh);
}

void do_nms_obj(::detection* dets, int count, int /*classes*/, float thresh) {
  Suppress(
      {dets, dets + count}, [](const ::detection& found) { return found.objectness; }, detection::IoU, thresh,
      [](::detection& found) {
        found.objectness = 0;
        std::fill_n(found.prob, found.classes, 0.F);
      });
}

void free_detections(::detection* dets, int count) {
  for (const ::detection& found : std::span(dets, dets + count)) {
    for (float* array : {found.prob, found.mask, found.uc, found.embeddings}) std::free(array);
  }
  std::free(dets);
}

void free_batch_detections(det_num_pair* pairs, int rows) {
  for (const det_num_pair& pair : std::span(pairs, pairs + rows)) free_detections(pair.dets, pair.num);
  std::free(pairs);
}

void free_ptrs(void** blocks, int count) {
  std::for_each(blocks, blocks + count, [](void* block) { std::free(block); });
  std::free(static_cast<void*>(blocks));
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace framework::darknet::c
