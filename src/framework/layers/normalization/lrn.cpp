#include "framework/layers/normalization/lrn.hpp"

#include <algorithm>
#include <limits>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework {
namespace {

class LRNLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kBottom, .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::LRNParameter& p = param().lrn_param();
    if (p.local_size() % 2 == 0) FailField("lrn_param.local_size", " is ", p.local_size(), "; use an odd number");
    half_ = static_cast<int>(p.local_size() / 2);
    across_channels_ = p.norm_region() == caffe::LRNParameter::ACROSS_CHANNELS;
    const auto side = static_cast<float>(p.local_size());
    damping_ = {.k = across_channels_ ? p.k() : 1,
                .weight = p.alpha() / (across_channels_ ? side : side * side),
                .beta = p.beta()};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    constexpr int kLongestSide = std::numeric_limits<int>::max();
    const Blob& x = *bottom[0];
    if (x.num_axes() != 4) Fail(Describe(bottom, 0), " has to have four axes: images, channels, height and width");
    if (std::max(x.height(), x.width()) > kLongestSide) Fail(Describe(bottom, 0), " has a side over ", kLongestSide);
    top[0]->ReshapeLike(x);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      const T* x = bottom[0]->data<T>(device);
      T* y = top[0]->mutable_data<T>(device);
      if (LaunchPacked<T, PackedLrn>(device, *top[0], x, y)) return;
      const LrnWindow window = WindowOver(*top[0], device);
      Launch(device, window.images, Lrn<T>{window, damping_, x, y});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      const T* x = bottom[0]->data<T>(device);
      const T* dy = top[0]->diff<T>(device);
      T* dx = bottom[0]->mutable_diff<T>(device);
      if (LaunchPacked<T, PackedLrnGradient>(device, *top[0], x, dy, dx)) return;
      const LrnWindow window = WindowOver(*top[0], device);
      auto* pulls = workspace().Temporary<float>(device, top[0]->count());
      Launch(device, window.images, LrnPulls<T>{window, damping_, x, dy, pulls});
      Launch(device, window.images, LrnGradient<T>{window, damping_, x, dy, pulls, dx});
    });
  }

  // Returns false, having done nothing, if the packed kernels cannot serve this blob.
  template <class T, template <class, int> class Kernel, int kHalf = kLargestPackedHalf, class... Arrays>
  bool LaunchPacked(Device device, const Blob& blob, Arrays... arrays) const {
    if constexpr (kHalf > 1) {
      if (half_ < kHalf) return LaunchPacked<T, Kernel, kHalf - 1>(device, blob, arrays...);
    }
    if (!across_channels_ || half_ != kHalf || !Channels{blob.ExtentAround(1, device)}.wide()) return false;
    Launch(device, Indices{blob.count() / kWide, 4 * kWide},
           Kernel<T, kHalf>{{blob.channels() / kWide}, damping_, arrays...});
    return true;
  }

  LrnWindow WindowOver(const Blob& blob, Device device) const {
    return {ImagesOf(blob, device), half_, across_channels_};
  }

  int half_ = 0;
  bool across_channels_ = true;
  Damping damping_{};
};
REGISTER_LAYER("LRN", LRNLayer);

}  // namespace
}  // namespace framework
