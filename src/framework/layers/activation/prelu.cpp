// PReLU is a leaky ReLU that learns its negative slope a: y = x if x > 0, and a x otherwise (He et al., 2015). There is
// one slope for each channel, or a single one with `channel_shared`.
#include "framework/layers/activation/prelu.hpp"

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/filler.hpp"

namespace framework {
namespace {

class PReLULayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = Reads::kBottom,
            .in_place = true,
            .replayable = true};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const caffe::PReLUParameter& p = param().prelu_param();
    AddParameter(shared() ? Shape{} : Shape{bottom[0]->channels()}, p.has_filler() ? p.filler() : ConstantFiller(0.25));
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() < 2) Fail(Describe(bottom, 0), " has to have two axes or more: items and channels");
    if (!shared() && bottom[0]->channels() != slopes().count()) {
      Fail(Describe(bottom, 0), " has ", bottom[0]->channels(), " channels, but the slopes were made for ",
           slopes().count());
    }
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, Channels{top[0]->ExtentAround(1, device)},
             Prelu<T>{{slopes().data(device), shared()}, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const Extent extent = top[0]->ExtentAround(1, device);
    float* gradient = param_propagate_down(0) ? slopes().mutable_diff(device) : nullptr;
    // A shared slope's gradient is summed for each channel first, and then over the channels.
    const bool in_two_stages = gradient != nullptr && shared();
    float* by_channel = in_two_stages ? workspace().Temporary<float>(device, extent.channels) : gradient;
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, ChannelSums{extent, &workspace()},
             PreluGradients<T>{{slopes().data(device), shared()},
                               bottom[0]->data<T>(device),
                               top[0]->diff<T>(device),
                               propagate_down[0] ? bottom[0]->mutable_diff<T>(device) : nullptr,
                               by_channel});
    });
    if (!in_two_stages) return;
    Launch(device, ChannelSums{{.outer = extent.channels}, &workspace()},
           ScaleAndShiftGradients<float>{{}, by_channel, nullptr, nullptr, gradient});
  }

  bool shared() const { return param().prelu_param().channel_shared(); }
  Blob& slopes() const { return *blobs()[0]; }
};
REGISTER_LAYER("PReLU", PReLULayer);

}  // namespace
}  // namespace framework
