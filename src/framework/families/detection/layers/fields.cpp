#include "framework/families/detection/layers/fields.hpp"

namespace framework::detection {

NmsRule NmsRuleOf(const Layer& layer, std::string_view field, const caffe::NonMaximumSuppressionParameter& nms) {
  FieldChecker(layer.origin()).Inside(field).Range("nms_threshold", nms.nms_threshold(), 0);
  if (!(nms.eta() > 0 && nms.eta() <= 1)) {
    layer.FailField(Text(field, ".eta"), " is ", nms.eta(), "; use more than 0, and at most 1");
  }
  return {.threshold = nms.nms_threshold(), .eta = nms.eta()};
}

int TopKOf(const caffe::NonMaximumSuppressionParameter& nms) {
  return nms.has_top_k() && nms.top_k() >= 0 ? nms.top_k() : kAll;
}

void CheckClasses(const Layer& layer, std::string_view message, std::int64_t classes, std::int64_t background) {
  constexpr std::int64_t kMostClasses = 1 << 24;  // Labels are fp32, which holds integers exactly up to 2^24.
  if (classes < 1 || classes > kMostClasses) {
    layer.FailField(Text(message, ".num_classes"), " is ", classes == 0 ? "0 or missing" : Text(classes),
                    "; give the number of classes, counting the background");
  }
  if (background < -1 || background >= classes) {
    layer.FailField(Text(message, ".background_label_id"), " is ", background, ", but the classes are 0..",
                    classes - 1);
  }
}

void CheckGroundTruthShape(const Layer& layer, const Blob& ground_truths, const std::string& description) {
  if (HoldsRows(ground_truths, kGroundTruthColumns)) return;
  layer.Fail(description,
             " has to be ground-truth boxes, 1 x 1 x G x 8; use AnnotatedData's second top, from a database "
             "that convert_annoset made with --anno_type detection");
}

void CheckGroundTruthClass(const Layer& layer, const GroundTruth& ground_truth, std::int64_t classes,
                           std::int64_t background) {
  if (ground_truth.label == background) {
    layer.Fail("a ground-truth box of image ", ground_truth.image, " has the class ", ground_truth.label,
               ", which is the background; give objects other labels, or change background_label_id");
  }
  if (ground_truth.label >= classes) {
    layer.Fail("a ground-truth box of image ", ground_truth.image, " has the class ", ground_truth.label,
               ", which is outside 0..", classes - 1,
               "; correct the labels, or num_classes, which counts the background");
  }
}

}  // namespace framework::detection
