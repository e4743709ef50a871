// SPP is spatial pyramid pooling (He et al., 2014). Level l pools images of any size into 2^l x 2^l bins. The levels
// are flattened and concatenated, so the top is (N, C (1 + 4 + 16 + ...)).
#include <deque>

#include "framework/compute/joiner.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/random.hpp"
#include "framework/layers/vision/pooler.hpp"

namespace framework {
namespace {

class SPPLayer final : public PortableLayer {
  static constexpr std::uint32_t kMostLevels = 16;

  struct Level {
    Pooler pooler;
    Blob pooled;  // It has one row for each image.
  };

  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return Pooler::PlainTraits(method()); }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const std::uint32_t height = param().spp_param().pyramid_height();
    if (height < 1 || height > kMostLevels) {
      FailField("spp_param.pyramid_height", " is ", height, height == 0 ? " or missing" : "", "; use 1 to ",
                kMostLevels);
    }
    while (levels_.size() < height) pooled_.push_back(&levels_.emplace_back().pooled);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    if (x.num_axes() != 4) Fail(Describe(bottom, 0), " has to have four axes: images, channels, height and width");
    std::int64_t features = 0;
    for (int l = 0; l < std::ssize(levels_); ++l) {
      const PoolingAxis rows = Bins(bottom, 2, l);
      const PoolingAxis columns = Bins(bottom, 3, l);
      levels_[l].pooler.Reshape(method(), x, rows, columns);
      pooled_[l]->Reshape({x.num(), x.channels() * rows.out * columns.out});
      features += pooled_[l]->shape(1);
    }
    top[0]->Reshape(levels_.size() == 1 ? Shape{x.num(), features, 1, 1} : Shape{x.num(), features});
  }

  // The bins are equal, and the padding that this needs is shared between the two ends.
  PoolingAxis Bins(const Blobs& bottom, int axis, int level) const {
    const std::int64_t size = bottom[0]->shape(axis);
    if (size < 1 || size > Pooler::kLargestSize) {
      Fail(Describe(bottom, 0), " needs from 1 to ", Pooler::kLargestSize, " cells along axis ", axis);
    }
    const int in = static_cast<int>(size);
    const int bins = 1 << level;
    const int kernel = CeilDiv(in, bins);
    const int pad = (kernel * bins - in + 1) / 2;
    if (pad >= kernel) {
      FailField("spp_param.pyramid_height", " is ", levels_.size(), ", but ", bins, " equal bins along axis ", axis,
                " of ", Describe(bottom, 0), " would leave one empty; use ", level, " or a larger input");
    }
    return {.in = in, .out = bins, .kernel = kernel, .stride = kernel, .pad = pad};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    for (std::size_t l = 0; l < levels_.size(); ++l) {
      levels_[l].pooler.Forward(device, context(), DeriveSeed(seed(), l), *bottom[0], *pooled_[l]);
    }
    joiner_.JoinData(device, pooled_, 1, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Blob& x = *bottom[0];
    joiner_.CutDiff(device, *top[0], 1, pooled_, std::vector<bool>(pooled_.size(), true));
    levels_[0].pooler.Backward(device, *pooled_[0], x);
    for (std::size_t l = 1; l < levels_.size(); ++l) {
      // A pooler overwrites the bottom's diff, so the sum of the earlier levels is saved first.
      auto* sum = workspace().Temporary<float>(device, x.count());
      Launch(device, Elements{x.count()}, WeightedSum<float>{.out = sum, .a = x.diff(device)});
      levels_[l].pooler.Backward(device, *pooled_[l], x);
      float* dx = x.mutable_diff(device);
      Launch(device, Elements{x.count()}, WeightedSum<float>{.out = dx, .a = dx, .b = sum});
    }
  }

  PoolingMethod method() const { return MethodOf(param().spp_param(), phase()); }

  std::deque<Level> levels_;
  Blobs pooled_;
  Joiner joiner_;
};
REGISTER_LAYER("SPP", SPPLayer);

}  // namespace
}  // namespace framework
