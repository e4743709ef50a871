// RegionLoss is the loss of a YOLOv2 head (Redmon and Farhadi, 2017). Its bottoms are the head, the ground truth, and
// optionally the top of an ImageCounter, which enables the warm-up of the boxes.
#include "framework/families/darknet/layers/region_loss.hpp"

#include "framework/families/darknet/layers/head_loss_layer.hpp"

namespace framework::darknet::yolo {
namespace {

class RegionLossLayer final : public HeadLossLayer {
  Arity arity() const override { return {2, 3, 1, 1}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { head().ReadRegion(*this); }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    HeadLossLayer::Reshape(bottom, top);
    if (bottom.size() == 3 && bottom[2]->count() != 1) Fail(Describe(bottom, 2), " has to be one count of images");
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::RegionParameter& p = param().region_param();
    Launch(device, head().grid().EachPredictor(),
           RegionDeltas{.grid = head().grid(),
                        .coding = head().CodingOn(device),
                        .ground_truths = GroundTruthOn(device, *bottom[1]),
                        .x = bottom[0]->data(device),
                        .seen = bottom.size() == 3 ? bottom[2]->data(device) : nullptr,
                        .deltas = DeltasOn(device),
                        .losses = LossesOn(device),
                        .softmax = p.softmax(),
                        .bias_match = p.bias_match(),
                        .rescore = p.rescore(),
                        .focal_loss = p.focal_loss(),
                        .thresh = p.thresh(),
                        .coord_scale = p.coord_scale(),
                        .object_scale = p.object_scale(),
                        .noobject_scale = p.noobject_scale(),
                        .class_scale = p.class_scale()});
    ReportLoss(device, /*is_box_loss=*/false, p.reported_share(), *top[0]);
  }
};
REGISTER_LAYER("RegionLoss", RegionLossLayer);

}  // namespace
}  // namespace framework::darknet::yolo
