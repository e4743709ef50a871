#include "framework/families/detection/layers/raw_yolo_layer.hpp"

#include <algorithm>
#include <cmath>

#include "framework/families/detection/layers/raw_yolo_kernels.hpp"
#include "framework/families/detection/nms.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework::detection {

void RawYoloLayer::LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) {
  constexpr float kMost = 1 << 20;
  const FieldChecker check(origin().Field(message_), message_);
  check.Range("num_classes", static_cast<float>(classes()), 1, kMost);
  if (fields().has_num_box()) check.Range("num_box", static_cast<float>(fields().num_box()), 1, kMost);
  check.Range("confidence_threshold", fields().confidence_threshold());
  check.Range("nms_threshold", fields().nms_threshold(), 0);
  if (fields().coords() != 4) check.Fail("coords", " is ", fields().coords(), "; use 4");
  for (const float size : fields().biases()) check.Positive("biases", size);
  const std::vector<float> anchors = Anchors(static_cast<int>(bottom.size()));
  anchors_.Resize(std::ssize(anchors));
  std::ranges::copy(anchors, anchors_.Overwrite(Device::kCpu));
}

void RawYoloLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  const std::int64_t channels = anchors_per_head() * (5 + classes());
  std::int64_t candidates = 0;
  for (int i = 0; i < std::ssize(bottom); ++i) {
    if (bottom[i]->num_axes() != 4 || bottom[i]->channels() != channels || bottom[i]->num() != bottom[0]->num()) {
      Fail(Describe(bottom, i), " has to be N x ", channels, " x H x W, for ", anchors_per_head(), " anchors and ",
           classes(), " classes");
    }
    candidates += bottom[i]->count() / (5 + classes()) * classes();
  }
  if (candidates > kAll) Fail("its heads have ", candidates, " candidates; the limit is ", kAll);
  boxes_.Resize(candidates);
  scores_.Resize(candidates);
  top[0]->Reshape({1, 1, 1, kDetectionColumns});
}

void RawYoloLayer::Forward(Device device, const Blobs& bottom, const Blobs& top) {
  Box* boxes = boxes_.Overwrite(device);
  float* scores = scores_.Overwrite(device);
  std::int64_t first = 0;
  for (int i = 0; i < std::ssize(bottom); ++i) {
    const std::int64_t count = bottom[i]->count() / (5 + classes());
    Launch(device, Indices{count, 8 * classes()},
           DecodeRawHead{ImagesOf(*bottom[i], device), classes(), anchors_.Read(device) + 2 * i * anchors_per_head(),
                         takes_best_class_, bottom[i]->data(device), boxes + first, scores + first});
    first += count * classes();
  }
  const ScoreLists list{.scores = scores, .extent = {1, first, 1}, .threshold = fields().confidence_threshold()};
  const RankedLists best = ranking_.Rank(device, workspace(), list);
  // An overlap that equals the threshold suppresses too.
  Suppress(
      device, list,
      {best, {.boxes = boxes, .extent = list.extent}, {.threshold = std::nextafter(fields().nms_threshold(), 0.F)}});

  const int count = *ranking_.counts_on_host();
  top[0]->Reshape({1, 1, count > 0 ? count : bottom[0]->num(), kDetectionColumns});
  if (count > 0) {
    return Launch(device, Indices{count, 8},
                  WriteRawDetections{best.indices, boxes, scores, classes(), top[0]->mutable_data(device)});
  }
  const std::span<float> rows = top[0]->mutable_values();
  std::ranges::fill(rows, -1.F);
  for (std::int64_t image = 0; image < bottom[0]->num(); ++image)
    rows[image * kDetectionColumns] = static_cast<float>(image);
}

}  // namespace framework::detection
