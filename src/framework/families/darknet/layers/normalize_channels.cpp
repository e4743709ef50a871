// NormalizeChannels turns the values along axis 1 into shares: the ReLU or the exponential of each, over 1e-4 plus the
// sum of those.
#include "framework/families/darknet/layers/normalize_channels.hpp"

#include "framework/kit/portable_layer.hpp"

namespace framework::darknet {
namespace {

class NormalizeChannelsLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() < 2) Fail(Describe(bottom, 0), " has no axis of channels");
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Lines{bottom[0]->ExtentAround(1, device)},
           NormalizeChannels{term(), bottom[0]->data(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Launch(device, Lines{bottom[0]->ExtentAround(1, device)},
           NormalizeChannelsGradient{term(), bottom[0]->data(device), top[0]->diff(device),
                                     bottom[0]->mutable_diff(device)});
  }

  ChannelTerm term() const { return static_cast<ChannelTerm>(param().normalize_channels_param().term()); }
};
REGISTER_LAYER("NormalizeChannels", NormalizeChannelsLayer);

}  // namespace
}  // namespace framework::darknet
