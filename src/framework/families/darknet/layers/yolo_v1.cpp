// YoloV1 activates the head of YOLOv1: it copies its bottom, with a softmax over each cell's classes if that is asked
// for. It has no gradient, because the loss hands its own to this layer's bottom.
#include "framework/families/darknet/layers/yolo_v1.hpp"

#include "framework/kit/portable_layer.hpp"

namespace framework::darknet::yolo {
namespace {

class YoloV1Layer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    layout_ = LayoutOfCells(*this, *bottom[0], Describe(bottom, 0));
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, layout_.EachCell(),
           ActivateCells{layout_, param().yolo_v1_param().softmax(), bottom[0]->data(device),
                         top[0]->mutable_data(device)});
  }

  CellLayout layout_;
};
REGISTER_LAYER("YoloV1", YoloV1Layer);

}  // namespace

CellLayout LayoutOfCells(const Layer& layer, const Blob& head, const std::string& described) {
  constexpr std::uint32_t kLargest = 1 << 16;
  const caffe::YoloV1Parameter& fields = layer.param().yolo_v1_param();
  for (const auto& [name, value] :
       {std::pair{"classes", fields.classes()}, {"side", fields.side()}, {"num", fields.num()}}) {
    if (value == 0 || value > kLargest)
      layer.FailField(Text("yolo_v1_param.", name), " is ", value, "; use 1 to ", kLargest);
  }
  CellLayout layout{0, static_cast<int>(fields.side()), static_cast<int>(fields.num()),
                    static_cast<int>(fields.classes()), fields.sqrt()};
  if (head.num_axes() < 2 || head.count(1) != layout.values_per_image()) {
    layer.Fail(described, " has to have ", layout.values_per_image(),
               " values for each image; give the layer before that many outputs");
  }
  layout.images = head.shape(0);
  return layout;
}

}  // namespace framework::darknet::yolo
