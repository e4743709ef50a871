// YoloV1Loss is the loss of YOLOv1. Its bottoms are the head before its activation, the ground truth, and the top of
// the YoloV1 layer. As in the other heads' losses, the gradient is a sum over the images and the reported loss a mean.
#include "framework/families/darknet/layers/head_loss_layer.hpp"
#include "framework/families/darknet/layers/yolo_v1.hpp"

namespace framework::darknet::yolo {
namespace {

class YoloV1LossLayer final : public HeadLossLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    layout_ = LayoutOfCells(*this, *bottom[0], Describe(bottom, 0));
    if (bottom[2]->shape() != bottom[0]->shape())
      Fail(Describe(bottom, 2), " has to be ", Describe(bottom, 0), ", activated");
    FitArrays(bottom, top, layout_.EachCell().count);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::YoloV1Parameter& p = param().yolo_v1_param();
    Launch(device, layout_.EachCell(),
           CellDeltas{layout_,
                      {bottom[1]->data(device), bottom[1]->shape(1), layout_.classes},
                      bottom[2]->data(device),
                      DeltasOn(device),
                      LossesOn(device),
                      p.rescore(),
                      p.coord_scale(),
                      p.object_scale(),
                      p.noobject_scale(),
                      p.class_scale()});
    ReportLoss(device, /*is_box_loss=*/false, 1, *top[0]);
  }

  CellLayout layout_;
};
REGISTER_LAYER("YoloV1Loss", YoloV1LossLayer);

}  // namespace
}  // namespace framework::darknet::yolo
