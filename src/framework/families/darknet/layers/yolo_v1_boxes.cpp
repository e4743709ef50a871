// YoloV1Boxes decodes the top of a YoloV1 layer. Its tops are like those of YoloBoxes.
#include "framework/families/darknet/layers/yolo_v1.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet::yolo {
namespace {

class YoloV1BoxesLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 2); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    layout_ = LayoutOfCells(*this, *bottom[0], Describe(bottom, 0));
    top[0]->Reshape({layout_.images, layout_.area() * layout_.slots, 4});
    top[1]->Reshape({layout_.images, layout_.area() * layout_.slots, layout_.classes});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, layout_.EachCell(),
           DecodeCells{layout_, bottom[0]->data(device), top[0]->mutable_data(device), top[1]->mutable_data(device)});
  }

  CellLayout layout_;
};
REGISTER_LAYER("YoloV1Boxes", YoloV1BoxesLayer);

}  // namespace
}  // namespace framework::darknet::yolo
