// Yolov3DetectionOutput is MobileNet-YOLO's. Each head has its own anchors, and each anchor proposes every class.
#include <utility>

#include "framework/families/detection/layers/raw_yolo_layer.hpp"

namespace framework::detection {
namespace {

class Yolov3DetectionOutputLayer final : public RawYoloLayer {
 public:
  Yolov3DetectionOutputLayer()
      : RawYoloLayer("yolov3_detection_output_param", /*usual_anchors=*/3, /*takes_best_class=*/false) {}

 private:
  const caffe::RawYoloParameter& fields() const override { return param().yolov3_detection_output_param(); }

  std::vector<float> Anchors(int heads) const override {
    const caffe::RawYoloParameter& p = fields();
    if (p.anchors_scale_size() < heads || p.mask_size() != std::int64_t{heads} * anchors_per_head() ||
        (p.has_mask_group_num() && std::cmp_not_equal(p.mask_group_num(), heads))) {
      FailField("yolov3_detection_output_param", " needs an anchors_scale and ", anchors_per_head(),
                " masks for each of the ", heads, " bottoms, and that number as mask_group_num");
    }
    std::vector<float> anchors;
    for (int i = 0; i < p.mask_size(); ++i) {
      if (std::cmp_greater_equal(p.mask(i), p.biases_size() / 2)) {
        FailField("yolov3_detection_output_param.mask", " is ", p.mask(i), ", but biases has only ",
                  p.biases_size() / 2, " anchors");
      }
      const auto stride = static_cast<float>(p.anchors_scale(i / anchors_per_head()));
      if (stride == 0) FailField("yolov3_detection_output_param.anchors_scale", " is 0; give the stride of each head");
      for (const int side : {0, 1}) anchors.push_back(p.biases(2 * static_cast<int>(p.mask(i)) + side) / stride);
    }
    return anchors;
  }
};
REGISTER_LAYER("Yolov3DetectionOutput", Yolov3DetectionOutputLayer);

}  // namespace
}  // namespace framework::detection
