// YoloLoss is the loss of a YOLOv3 or YOLOv4 head (Redmon and Farhadi, 2018; Bochkovskiy et al., 2020). Its bottoms are
// the head, the ground truth, and the net's input, of which only the height and width are used.
#include "framework/families/darknet/layers/yolo_loss.hpp"

#include <algorithm>

#include "framework/families/darknet/layers/head_loss_layer.hpp"

namespace framework::darknet::yolo {
namespace {

class YoloLossLayer final : public HeadLossLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }
  float gradient_factor() const override { return fields().delta_normalizer(); }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    head().ReadYolo(*this);
    if (!(fields().max_delta() > 0)) {
      FailField("yolo_param.max_delta", " is ", fields().max_delta(), "; use more than 0");
    }
    const auto& counters = fields().counters_per_class();
    if (counters.empty()) return;
    if (counters.size() != head().grid().classes) {
      FailField("yolo_param.counters_per_class", " needs a count for each of the ", head().grid().classes, " classes");
    }
    const float most = std::max(std::ranges::max(counters), 1.F);
    class_weights_.Resize(counters.size());
    std::ranges::transform(counters, class_weights_.Overwrite(Device::kCpu),
                           [&](float count) { return std::min(most / std::max(count, 1.F), fields().max_delta()); });
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    HeadLossLayer::Reshape(bottom, top);
    head().FitInput(*this, *bottom[2], Describe(bottom, 2));
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::YoloParameter& p = fields();
    Launch(device, head().grid().EachPredictor(),
           YoloDeltas{.grid = head().grid(),
                      .coding = head().CodingOn(device),
                      .anchors = head().anchors(),
                      .activation = {p.scale_x_y(), p.new_coords()},
                      .ground_truths = GroundTruthOn(device, *bottom[1]),
                      .class_weights = class_weights_.size() > 0 ? class_weights_.Read(device) : nullptr,
                      .x = bottom[0]->data(device),
                      .deltas = DeltasOn(device),
                      .losses = LossesOn(device),
                      .ignore_thresh = p.ignore_thresh(),
                      .truth_thresh = p.truth_thresh(),
                      .iou_thresh = p.iou_thresh(),
                      .iou_thresh_kind = static_cast<Measure>(p.iou_thresh_kind()),
                      .iou_loss = static_cast<Measure>(p.iou_loss()),
                      .iou_normalizer = p.iou_normalizer(),
                      .obj_normalizer = p.obj_normalizer(),
                      .cls_normalizer = p.cls_normalizer(),
                      .uc_normalizer = p.uc_normalizer(),
                      .max_delta = p.max_delta(),
                      .label_smooth_eps = p.label_smooth_eps(),
                      .objectness_smooth = p.objectness_smooth(),
                      .focal_loss = p.focal_loss()});
    const bool by_overlap = p.iou_loss() != caffe::YoloParameter::MSE;
    ReportLoss(device, /*is_box_loss=*/false, p.reported_share() * (by_overlap ? p.obj_normalizer() : 1), *top[0]);
    if (by_overlap) ReportLoss(device, /*is_box_loss=*/true, p.reported_share() * p.iou_normalizer(), *top[0]);
  }

  const caffe::YoloParameter& fields() const { return param().yolo_param(); }

  Array<float> class_weights_;
};
REGISTER_LAYER("YoloLoss", YoloLossLayer);

}  // namespace
}  // namespace framework::darknet::yolo
