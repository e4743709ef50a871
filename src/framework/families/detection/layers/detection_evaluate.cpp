// DetectionEvaluate marks each detection as a true or a false positive, for the mean average precision. Its bottoms are
// the detections (1, 1, K, 7) and the ground truth (1, 1, G, 8).
//
// The top has a row of (-1, class, number of ground truth boxes, -1, -1) for each class, and then a row of (image,
// class, score, true positive, false positive) for each detection. The host sums these rows, so the layer runs on the
// host.
#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/families/detection/average_precision.hpp"
#include "framework/families/detection/layers/fields.hpp"
#include "framework/families/detection/layers/image_sizes.hpp"

namespace framework::detection {
namespace {

class DetectionEvaluateLayer final : public Layer {
  using Row = std::array<float, kMatchColumns>;

  // The layer finds an image's size in name_size_file by counting the images of earlier batches.
  Sharding sharding() override {
    return param().detection_evaluate_param().has_name_size_file() ? Sharding::kInOrder : Sharding::kAnyBatch;
  }
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override {
    // The background is not checked, because an id beyond the classes means that there is none.
    CheckClasses(*this, "detection_evaluate_param", classes(), -1);
    FieldChecker(origin()).Range("detection_evaluate_param.overlap_threshold", fields().overlap_threshold(), 0, 1);
    if (!fields().name_size_file().empty()) sizes_.emplace(*this, "detection_evaluate_param", fields());
    top[0]->Reshape({1, 1, std::ssize(CountRows({})), kMatchColumns});
  }

  // Only a forward pass knows the top's size.
  void Reshape(const Blobs& bottom, const Blobs& /*top*/) override {
    if (!HoldsRows(*bottom[0], kDetectionColumns)) {
      Fail(Describe(bottom, 0), " has to be detections, 1 x 1 x K x 7; use the top of DetectionOutput");
    }
    CheckGroundTruthShape(*this, *bottom[1], Describe(bottom, 1));
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    std::vector<Detection> detections = ReadDetections(*bottom[0]);
    std::vector<GroundTruth> ground_truths = ReadGroundTruth(*bottom[1]);
    for (const GroundTruth& ground_truth : ground_truths) {
      CheckGroundTruthClass(*this, ground_truth, classes(), fields().background_label_id());
    }
    if (sizes_) {
      for (Detection& detection : detections) detection.box = sizes_->ToPixels(seen_ + detection.image, detection.box);
      for (GroundTruth& ground_truth : ground_truths) {
        ground_truth.box = sizes_->ToPixels(seen_ + ground_truth.image, ground_truth.box);
      }
      seen_ += std::max(ImagesIn(*bottom[0]), ImagesIn(*bottom[1]));
    }

    const std::vector<Match> matches = MatchDetections(detections, ground_truths,
                                                       {.least_overlap = fields().overlap_threshold(),
                                                        .in_pixels = sizes_.has_value(),
                                                        .ignore_difficult = !fields().evaluate_difficult_gt()});
    std::vector<Row> rows = CountRows(ground_truths);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      rows.push_back({static_cast<float>(detections[i].image), static_cast<float>(detections[i].label),
                      detections[i].score, matches[i] == Match::kTruePositive ? 1.F : 0.F,
                      matches[i] == Match::kFalsePositive ? 1.F : 0.F});
    }
    top[0]->Reshape({1, 1, std::ssize(rows), kMatchColumns});
    auto* out = static_cast<float*>(top[0]->data_buffer()->Overwrite(Device::kCpu));
    for (const Row& row : rows) out = std::ranges::copy(row, out).out;
  }

  std::vector<Row> CountRows(const std::vector<GroundTruth>& ground_truths) const {
    std::vector<float> counts(classes());
    for (const GroundTruth& ground_truth : ground_truths) {
      counts[ground_truth.label] += fields().evaluate_difficult_gt() || !ground_truth.difficult ? 1 : 0;
    }
    std::vector<Row> rows;
    for (std::int64_t label = 0; label < classes(); ++label) {
      if (label != fields().background_label_id()) {
        rows.push_back({-1, static_cast<float>(label), counts[label], -1, -1});
      }
    }
    return rows;
  }

  // Returns one more than the highest image number in the rows. That number is clamped, because the placeholder rows of
  // an image without detections have not been checked.
  static std::int64_t ImagesIn(const Blob& rows) {
    float last = -1;
    for (std::int64_t i = 0; i < rows.count(); i += rows.shape(-1)) last = std::max(last, rows.cpu_data()[i]);
    return static_cast<std::int64_t>(std::min(last, 0x1p24F)) + 1;
  }

  const caffe::DetectionEvaluateParameter& fields() const { return param().detection_evaluate_param(); }
  std::int64_t classes() const { return fields().num_classes(); }

  std::optional<ImageSizes> sizes_;
  std::int64_t seen_ = 0;  // The number of images in earlier passes.
};
REGISTER_LAYER("DetectionEvaluate", DetectionEvaluateLayer);

}  // namespace
}  // namespace framework::detection
