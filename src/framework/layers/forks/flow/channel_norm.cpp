// ChannelNorm gives the L2 norm over the channels at each position of (N, C, H, W), as (N, 1, H, W).
#include "framework/layers/forks/flow/channel_norm.hpp"

#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class ChannelNormLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() != 4) Fail(Describe(bottom, 0), " has to be N x C x H x W");
    top[0]->Reshape({bottom[0]->num(), 1, bottom[0]->height(), bottom[0]->width()});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Lines{bottom[0]->ExtentAround(1, device)},
           NormOfChannels{bottom[0]->data(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Launch(device, Lines{bottom[0]->ExtentAround(1, device)},
           NormOfChannelsGradient{bottom[0]->data(device), top[0]->data(device), top[0]->diff(device),
                                  bottom[0]->mutable_diff(device)});
  }
};
REGISTER_LAYER("ChannelNorm", ChannelNormLayer);

}  // namespace
}  // namespace framework
