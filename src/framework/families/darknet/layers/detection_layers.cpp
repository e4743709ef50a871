// From activated heads to detections: YoloBoxes decodes one head, and YoloDetectionOutput chooses among the boxes of
// all.
#include "framework/families/darknet/layers/head_fields.hpp"
#include "framework/families/detection/selection.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet::yolo {
namespace {

// With a region_param its bottom is a Region's top. With a yolo_param they are a Yolo's top and the net's input.
// The tops are corners, images x predictors x 4, and scores, images x predictors x classes.
class YoloBoxesLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(param().has_region_param() ? 1 : 2, 2); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    param().has_region_param() ? head_.ReadRegion(*this) : head_.ReadYolo(*this);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    head_.Fit(*this, *bottom[0], Describe(bottom, 0));
    if (bottom.size() == 2) head_.FitInput(*this, *bottom[1], Describe(bottom, 1));
    const Grid& grid = head_.grid();
    top[0]->Reshape({grid.images, grid.slots * grid.area(), 4});
    top[1]->Reshape({grid.images, grid.slots * grid.area(), grid.classes});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, head_.grid().EachPredictor(),
           DecodeHead{head_.grid(), head_.CodingOn(device), bottom[0]->data(device), top[0]->mutable_data(device),
                      top[1]->mutable_data(device)});
  }

  HeadFields head_;
};
REGISTER_LAYER("YoloBoxes", YoloBoxesLayer);

// Its top is like DetectionOutput's, whose fields give the two thresholds. yolo_param.detection gives the measure.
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
