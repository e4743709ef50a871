// Yolo activates a YOLOv3 or YOLOv4 head: a sigmoid for x, y, the objectness and each class, after which x and y are
// stretched by scale_x_y. With new_coords the sigmoid is left to the convolution before. The bottom and the top are
// (images, anchors x (5 + classes), height, width). A Gaussian head (Choi et al., 2019) has four uncertainties more.
#include "framework/families/darknet/layers/yolo.hpp"

#include "framework/families/darknet/layers/head_layer.hpp"

namespace framework::darknet::yolo {
namespace {

class YoloLayer final : public HeadLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { head().ReadYolo(*this); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::YoloParameter& p = param().yolo_param();
    Launch(device, Indices{top[0]->count(), 8},
           ActivateYolo{
               head().grid(), {p.scale_x_y(), p.new_coords()}, bottom[0]->data(device), top[0]->mutable_data(device)});
  }
};
REGISTER_LAYER("Yolo", YoloLayer);

}  // namespace
}  // namespace framework::darknet::yolo
