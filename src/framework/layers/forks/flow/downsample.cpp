// Downsample shrinks ground truth that may have NaN in it, by a triangle filter with the corner pixels aligned.
#include "framework/layers/forks/flow/filtering_layer.hpp"

namespace framework {
namespace {

class DownsampleLayer final : public FilteringLayer {
 public:
  DownsampleLayer() : FilteringLayer(/*skips_nan=*/true) {}

 private:
  std::array<std::int64_t, 2> StatedSize() const override {
    return {param().downsample_param().top_height(), param().downsample_param().top_width()};
  }

  std::array<FilterAxis, 2> AxesBetween(const Blob& bottom, const Blob& top) const override {
    const auto along = [&](int axis) {
      const float step = static_cast<float>(Max<std::int64_t>(bottom.shape(axis) - 1, 1)) /
                         static_cast<float>(Max<std::int64_t>(top.shape(axis) - 1, 1));
      return FilterAxis{FilterAxis::Filter::kTriangle, step, 0, step};
    };
    return {along(2), along(3)};
  }
};
REGISTER_LAYER("Downsample", DownsampleLayer);

}  // namespace
}  // namespace framework
