// Axpy computes a x + y, which ends a squeeze-and-excitation block (Hu et al., 2018). Its bottoms are a (N, C, 1, 1),
// and x and y, which are both (N, C, H, W).
#include "framework/layers/forks/axpy.hpp"

#include "framework/compute/planes.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class AxpyLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = Reads::kBottom,
            .backward_bottoms = 2,
            .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& a = *bottom[0];
    const Blob& x = *bottom[1];
    if (x.num_axes() < 2 || a.num() != x.num() || a.channels() != x.channels() || a.count() != x.count(0, 2)) {
      Fail(Describe(bottom, 0), " has to have one value for each channel of each item of ", Describe(bottom, 1));
    }
    if (bottom[2]->shape() != x.shape()) {
      Fail(Describe(bottom, 2), " differs in shape from ", Describe(bottom, 1), "; they have to be equal");
    }
    top[0]->ReshapeLike(x);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, PlanesOf(*top[0], device),
             Axpy<T>{{bottom[0]->data<T>(device), bottom[1]->data<T>(device), bottom[2]->data<T>(device)},
                     top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      const auto gradient = [&](int i) { return propagate_down[i] ? bottom[i]->mutable_diff<T>(device) : nullptr; };
      Launch(device, ChannelSums::Over(PlanesOf(*top[0], device), workspace()),
             AxpyGradients<T>{{bottom[0]->data<T>(device), bottom[1]->data<T>(device), top[0]->diff<T>(device)},
                              gradient(0),
                              gradient(1),
                              gradient(2)});
    });
  }
};
REGISTER_LAYER("Axpy", AxpyLayer);

}  // namespace
}  // namespace framework
