// Unpooling spreads (N, C, H, W) feature maps out to a stated size (Noh et al., 2015). Each value goes to the start of
// its window, or with AVE and TILE to all of it. With a mask as a second bottom, the layer is read as an Upsample.
#include "framework/layers/forks/unpooling.hpp"

#include "framework/layers/forks/resample_layer.hpp"

namespace framework {
namespace {

class UnpoolingLayer final : public ResampleLayer<WindowRule> {
  Arity arity() const override { return Arity::Exactly(1, 1); }

  WindowRule RuleFor(const Blobs& bottom, int axis) const override {
    const caffe::UnpoolingParameter& p = param().unpooling_param();
    const auto size = [&](bool has_pair, std::uint32_t height, std::uint32_t width, std::uint32_t both) {
      return CheckedSize(!has_pair ? both : axis == 2 ? height : width);
    };
    const bool is_max = p.unpool() == caffe::UnpoolingParameter::MAX;
    const WindowRule rule{.old_size = static_cast<int>(bottom[0]->shape(axis)),
                          .new_size = size(p.has_unpool_h(), p.unpool_h(), p.unpool_w(), p.unpool_size()),
                          .kernel = is_max ? 1 : size(p.has_kernel_h(), p.kernel_h(), p.kernel_w(), p.kernel_size()),
                          .stride = size(p.has_stride_h(), p.stride_h(), p.stride_w(), p.stride()),
                          .clamps = is_max,
                          .shares = p.unpool() == caffe::UnpoolingParameter::AVE};
    CheckedSize(std::int64_t{rule.old_size} * rule.stride);
    return rule;
  }
};
REGISTER_LAYER("Unpooling", UnpoolingLayer);

}  // namespace
}  // namespace framework
