// YoloDetectionOutput turns the boxes and scores of all heads into detections, by a score threshold and non-maximum
// suppression (NMS). Its bottoms are like the tops of YoloBoxes, and its top is like the top of DetectionOutput. Both
// thresholds are in detection_output_param, and yolo_param.detection chooses the measure of overlap.
#include "framework/families/detection/selection.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet::yolo {
namespace {

class YoloDetectionOutputLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& scores = *bottom[1];
    if (scores.num_axes() != 3 || scores.count() == 0 || scores.shape(1) > detection::kAll ||
        bottom[0]->shape() != Shape{scores.num(), scores.shape(1), 4}) {
      Fail(Describe(bottom, 0), " and ", Describe(bottom, 1), " have to be like the two tops of YoloBoxes");
    }
    top[0]->Reshape({1, 1, 1, detection::kDetectionColumns});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::DetectionOutputParameter& fields = param().detection_output_param();
    const caffe::YoloDetectionParameter& detection = param().yolo_param().detection();
    const bool by_distance = detection.overlap() == caffe::YoloDetectionParameter::DIOU;
    const Extent extent = bottom[1]->ExtentAround(1, device);
    selector_.Select(
        device, workspace(),
        {.scores = bottom[1]->data(device), .extent = extent, .threshold = fields.confidence_threshold()},
        {.boxes = reinterpret_cast<const detection::Box*>(bottom[0]->data(device)), .extent = extent},
        {.threshold = fields.nms_param().nms_threshold(),
         .measure = by_distance ? detection::NmsRule::Measure::kDistanceIoU : detection::NmsRule::Measure::kIoU,
         .distance_power = detection.beta_nms()},
        *top[0]);
  }

  detection::DetectionSelector selector_;
};
REGISTER_LAYER("YoloDetectionOutput", YoloDetectionOutputLayer);

}  // namespace
}  // namespace framework::darknet::yolo
