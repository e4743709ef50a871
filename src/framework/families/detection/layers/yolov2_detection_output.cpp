// Yolov2DetectionOutput is MobileNet-YOLO's YoloDetectionOutput. Its heads share their anchors, and each anchor
// proposes its best class.
#include "framework/families/detection/layers/raw_yolo_layer.hpp"

namespace framework::detection {
namespace {

class Yolov2DetectionOutputLayer final : public RawYoloLayer {
 public:
  Yolov2DetectionOutputLayer()
      : RawYoloLayer("yolo_detection_output_param", /*usual_anchors=*/5, /*takes_best_class=*/true) {}

 private:
  const caffe::RawYoloParameter& fields() const override { return param().yolo_detection_output_param(); }

  std::vector<float> Anchors(int heads) const override {
    const auto& sizes = fields().biases();
    if (sizes.size() != 2 * anchors_per_head() || !fields().mask().empty() || !fields().anchors_scale().empty()) {
      FailField("yolo_detection_output_param", " needs two biases for each of its ", anchors_per_head(),
                " anchors, and no mask or anchors_scale");
    }
    std::vector<float> anchors;
    for (int head = 0; head < heads; ++head) anchors.insert(anchors.end(), sizes.begin(), sizes.end());
    return anchors;
  }
};
REGISTER_LAYER("Yolov2DetectionOutput", Yolov2DetectionOutputLayer);

}  // namespace
}  // namespace framework::detection
