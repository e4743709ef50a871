// ShuffleChannel interleaves groups of channels (Zhang et al., 2018). It views the channels as a matrix with a row for
// each group, and transposes that matrix.
#include "framework/compute/channel_mover.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/role.hpp"
#include "framework/layers/forks/strided_copy.hpp"

namespace framework {
namespace {

class ShuffleChannelLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  Role role() const override { return {ChannelShuffleRole{groups()}}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() < 2 || bottom[0]->channels() == 0) Fail(Describe(bottom, 0), " has no channels");
    if (groups() == 0 || bottom[0]->channels() % groups() != 0) {
      FailField("shuffle_channel_param.group", " is ", groups(), "; it has to divide the channels of ",
                Describe(bottom, 0));
    }
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (IsChannelsLast(device, top)) return mover_.Forward(device, bottom, groups(), top);
    Transpose(device, *top[0], groups(), *bottom[0]->data_buffer(), *top[0]->data_buffer());
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (IsChannelsLast(device, top)) return mover_.Backward(device, top, groups(), propagate_down, bottom);
    Transpose(device, *top[0], top[0]->channels() / groups(), *top[0]->diff_buffer(), *bottom[0]->diff_buffer());
  }

  static bool IsChannelsLast(Device device, const Blobs& top) {
    return top[0]->format(device).layout == Layout::kChannelsLast;
  }

  static void Transpose(Device device, const Blob& top, std::int64_t rows, Buffer& in, Buffer& out) {
    const auto [outer, channels, inner] = top.ExtentAround(1, device);
    const std::int64_t columns = channels / rows;
    const Strided view = MergeAxes({{outer, channels * inner}, {columns, inner}, {rows, columns * inner}, {inner, 1}});
    WithType(top.format(device).type, [&]<class T>() {
      Launch(device, Indices{top.count(), 4},
             CopyStrided<T, T>{view, static_cast<const T*>(in.Read(device)), static_cast<T*>(out.Modify(device))});
    });
  }

  std::int64_t groups() const { return param().shuffle_channel_param().group(); }

  ChannelMover mover_;
};
REGISTER_LAYER("ShuffleChannel", ShuffleChannelLayer);

}  // namespace
}  // namespace framework
