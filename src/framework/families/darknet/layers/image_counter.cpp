// ImageCounter counts the images of each pass, and StopGradient waits for that count.
#include "framework/families/darknet/layers/image_counter.hpp"

#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet {
namespace {

// Adds the rows of its bottom, in TRAIN. Without a bottom it only holds the count.
class ImageCounterLayer final : public PortableLayer {
  Arity arity() const override { return {0, 1, 0, param().bottom_size()}; }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_tops = 0,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    AddStatistic({2}, /*depends_on_batches=*/false);
  }

  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override {
    if (!top.empty()) top[0]->Reshape({});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (bottom.empty()) return;
    Launch(device, Indices{1},
           CountImages{phase() == caffe::TRAIN ? bottom[0]->num() : 0, blobs()[0]->mutable_data(device),
                       top.empty() ? nullptr : top[0]->mutable_data(device)});
  }
};
REGISTER_LAYER("ImageCounter", ImageCounterLayer);

class StopGradientLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_bottoms = 1,
            .backward_reads = Reads::kBottom,
            .replayable = true};
  }
  bool HasGradient(int bottom) const override { return bottom == 0; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[1]->count() != 1) Fail(Describe(bottom, 1), " has to be one count of images");
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override { CopyData(device, *bottom[0], *top[0]); }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, Elements{top[0]->count()},
             PassGradientAfter<T>{bottom[1]->data(device), static_cast<float>(param().stop_gradient_param().until()),
                                  top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }
};
REGISTER_LAYER("StopGradient", StopGradientLayer);

}  // namespace
}  // namespace framework::darknet
