// DetectionOutput is SSD's last layer. It decodes the predicted boxes, and keeps the best of each class by non-maximum
// suppression (NMS). Its bottoms are the offsets, the confidences and the priors. Its top is (1, 1, K, 7), with a row
// of image, class, score, x1, y1, x2, y2 for each detection.
#include <cmath>
#include <optional>

#include "framework/families/detection/layers/fields.hpp"
#include "framework/families/detection/layers/multibox_layer.hpp"
#include "framework/families/detection/layers/result_files.hpp"
#include "framework/families/detection/selection.hpp"

namespace framework::detection {
namespace {

class DetectionOutputLayer final : public MultiBoxLayer {
  // The layer finds an image's name for the result files by counting the images of earlier batches.
  Sharding sharding() override {
    return param().detection_output_param().has_save_output_param() ? Sharding::kInOrder : Sharding::kAnyBatch;
  }
  // A fourth bottom is accepted and not used. The SSD fork took the images from it, to show them in a window.
  Arity arity() const override { return {.min_bottoms = 3, .max_bottoms = 4, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  Coding coding() const override {
    return {.message = "detection_output_param",
            .classes = fields().num_classes(),
            .share_location = fields().share_location(),
            .code = fields().code_type(),
            .variance_in_target = fields().variance_encoded_in_target()};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override {
    CheckClasses(*this, "detection_output_param", fields().num_classes(), fields().background_label_id());
    if (std::isnan(fields().confidence_threshold())) {
      FailField("detection_output_param.confidence_threshold", " is NaN; use a number");
    }
    rule_ = NmsRuleOf(*this, "detection_output_param.nms_param", fields().nms_param());
    if (fields().keep_top_k() >= 0) rule_.most_kept = fields().keep_top_k();
    if (ResultFiles::Wanted(*this)) files_.emplace(*this);
    top[0]->Reshape({1, 1, 1, kDetectionColumns});
  }

  // Only a forward pass knows the top's size.
  void Reshape(const Blobs& bottom, const Blobs& /*top*/) override { extent_ = CheckBottoms(bottom); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const ScoreLists scores{
        .scores = bottom[1]->data(device),
        .extent = extent_,
        .threshold = fields().has_confidence_threshold() ? fields().confidence_threshold() : kNoScore,
        .skipped_inner = fields().background_label_id(),
        .most = TopKOf(fields().nms_param())};
    const BoxLists boxes{
        .boxes = DecodeAll(device, bottom), .extent = extent_, .per_class = !fields().share_location()};
    selector_.Select(device, workspace(), scores, boxes, rule_, *top[0]);
    if (files_) files_->Add(ReadDetections(*top[0]), extent_.outer);
  }

  const caffe::DetectionOutputParameter& fields() const { return param().detection_output_param(); }

  Extent extent_;
  NmsRule rule_;
  DetectionSelector selector_;
  std::optional<ResultFiles> files_;
};
REGISTER_LAYER("DetectionOutput", DetectionOutputLayer);

}  // namespace
}  // namespace framework::detection
