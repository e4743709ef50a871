// Axpy computes a x + y, which ends a squeeze-and-excitation block (Hu et al., 2018). Its bottoms are a (N, C, 1, 1),
// and x and y, which are both (N, C, H, W).
#include "framework/compute/copy.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class AxpyLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }
  Traits traits() const override {
    return {.backward_reads = Reads::kBottom, .backward_bottoms = 2, .replayable = true};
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
    planes_ = {.outer = 1, .channels = a.count(), .inner = x.count(2)};
    top[0]->ReshapeLike(x);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    float* out = top[0]->mutable_data(device);
    Launch(device, Channels{planes_},
           ScaleAndShift<float>{bottom[1]->data(device), bottom[0]->data(device), nullptr, out});
    Launch(device, Elements{top[0]->count()}, WeightedSum<float>{.out = out, .a = out, .b = bottom[2]->data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const float* dy = top[0]->diff(device);
    if (propagate_down[0]) {
      Fill(device, *bottom[0]->diff_buffer(), 0);
      Launch(device, ChannelSums{planes_, &workspace()},
             ScaleAndShiftGradients<float>{{}, dy, bottom[1]->data(device), bottom[0]->mutable_diff(device), nullptr});
    }
    if (propagate_down[1]) {
      Launch(device, Channels{planes_},
             ScaleAndShift<float>{dy, bottom[0]->data(device), nullptr, bottom[1]->mutable_diff(device)});
    }
    if (propagate_down[2]) CopyDiff(device, *top[0], *bottom[2]);
  }

  Extent planes_;
};
REGISTER_LAYER("Axpy", AxpyLayer);

}  // namespace
}  // namespace framework
