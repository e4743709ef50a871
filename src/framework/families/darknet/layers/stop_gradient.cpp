// StopGradient copies its first bottom to its top, and passes no gradient back until its second bottom, the top of an
// ImageCounter, exceeds `until`.
#include "framework/families/darknet/layers/stop_gradient.hpp"

#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet {
namespace {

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
