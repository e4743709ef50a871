// YoloBoxes decodes one activated head into boxes and class scores.
//
// With a region_param its bottom is the top of a Region layer. With a yolo_param its bottoms are the top of a Yolo
// layer and the net's input. Its tops are the corners (images, predictors, 4) and the scores (images, predictors,
// classes).
#include "framework/families/darknet/layers/yolo_boxes.hpp"

#include "framework/families/darknet/layers/head_fields.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet::yolo {
namespace {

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

}  // namespace
}  // namespace framework::darknet::yolo
