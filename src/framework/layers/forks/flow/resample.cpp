// Resample resizes feature maps by nearest neighbour, or by a linear or a cubic filter that widens when they shrink.
#include "framework/layers/forks/flow/filtering_layer.hpp"

namespace framework {
namespace {

class FlowResampleLayer final : public FilteringLayer {
 public:
  FlowResampleLayer() : FilteringLayer(/*skips_nan=*/false) {}

 private:
  std::array<std::int64_t, 2> StatedSize() const override { return {fields().height(), fields().width()}; }

  // Each axis starts at half of the other's step. Trained FlowNets depend on that.
  std::array<FilterAxis, 2> AxesBetween(const Blob& bottom, const Blob& top) const override {
    using Filter = FilterAxis::Filter;
    const Filter filter = fields().type() == caffe::ResampleParameter::NEAREST ? Filter::kNearest
                          : fields().type() == caffe::ResampleParameter::CUBIC ? Filter::kCubic
                                                                               : Filter::kTriangle;
    const float down = static_cast<float>(bottom.height()) / static_cast<float>(top.height());
    const float across = static_cast<float>(bottom.width()) / static_cast<float>(top.width());
    const bool widens = fields().antialias() && (down > 1 || across > 1);
    return {
        {{filter, down, (across - 1) / 2, widens ? down : 1}, {filter, across, (down - 1) / 2, widens ? across : 1}}};
  }

  const caffe::ResampleParameter& fields() const { return param().resample_param(); }
};
REGISTER_LAYER("Resample", FlowResampleLayer);

}  // namespace
}  // namespace framework
