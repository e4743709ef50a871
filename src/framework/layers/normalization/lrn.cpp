// LRN is local response normalisation: y = x (k + alpha mean(x^2))^-beta (Krizhevsky et al., 2012). The mean is over a
// window around x, of `local_size` channels or of local_size x local_size pixels. For a window of pixels, k is 1.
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
    radius_ = static_cast<int>(p.local_size() / 2);
    across_channels_ = p.norm_region() == caffe::LRNParameter::ACROSS_CHANNELS;
    const auto side = static_cast<float>(p.local_size());
    scale_ = {.k = across_channels_ ? p.k() : 1,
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
      Launch(device, window.images, Lrn<T>{window, scale_, x, y});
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
      auto* cross_terms = workspace().Temporary<float>(device, top[0]->count());
      Launch(device, window.images, LrnCrossTerms<T>{window, scale_, x, dy, cross_terms});
      Launch(device, window.images, LrnGradient<T>{window, scale_, x, dy, cross_terms, dx});
    });
  }

  // Launches the packed kernel for this layer's radius. Returns false, and does nothing, if none suits this blob.
  template <class T, template <class, int> class Kernel, int kRadius = kLargestPackedRadius, class... Arrays>
  bool LaunchPacked(Device device, const Blob& blob, Arrays... arrays) const {
    if constexpr (kRadius > 1) {
      if (radius_ < kRadius) return LaunchPacked<T, Kernel, kRadius - 1>(device, blob, arrays...);
    }
    const Extent extent = blob.ExtentAround(1, device);
    if (!across_channels_ || radius_ != kRadius || extent.inner != 1 || extent.channels % kWide != 0) return false;
    Launch(device, Indices{blob.count() / kWide, 4 * kWide},
           Kernel<T, kRadius>{{blob.channels() / kWide}, scale_, arrays...});
    return true;
  }

  LrnWindow WindowOver(const Blob& blob, Device device) const {
    return {ImagesOf(blob, device), radius_, across_channels_};
  }

  int radius_ = 0;
  bool across_channels_ = true;
  LrnScale scale_{};
};
REGISTER_LAYER("LRN", LRNLayer);

}  // namespace
}  // namespace framework
