// Region activates a YOLOv2 head: a sigmoid for x, y and the objectness, and optionally a softmax over the classes. Its
// bottom and top are (images, anchors x (5 + classes), height, width).
#include "framework/families/darknet/layers/region.hpp"

#include "framework/families/darknet/layers/head_layer.hpp"

namespace framework::darknet::yolo {
namespace {

class RegionLayer final : public HeadLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { head().ReadRegion(*this); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, head().grid().EachPredictor(),
           ActivateRegion{head().grid(), param().region_param().softmax(), bottom[0]->data(device),
                          top[0]->mutable_data(device)});
  }
};
REGISTER_LAYER("Region", RegionLayer);

}  // namespace
}  // namespace framework::darknet::yolo
