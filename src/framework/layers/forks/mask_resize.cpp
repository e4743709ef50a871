// MaskResize resizes (N, C, H, W) masks by bilinear interpolation. Along each axis, output j samples at j in / out.
#include "framework/layers/forks/interp.hpp"
#include "framework/layers/forks/resample_layer.hpp"

namespace framework {
namespace {

class MaskResizeLayer final : public ResampleLayer<LinearRule> {
  Arity arity() const override { return Arity::Exactly(1, 1); }

  LinearRule RuleFor(const Blobs& bottom, int axis) const override {
    const caffe::MaskResizeParameter& p = param().mask_resize_param();
    const auto old_size = static_cast<int>(bottom[0]->shape(axis));
    const int size = CheckedSize(axis == 2 ? p.output_height() : p.output_width());
    return {0, old_size, size, static_cast<float>(old_size) / static_cast<float>(size)};
  }
};
REGISTER_LAYER("MaskResize", MaskResizeLayer);

}  // namespace
}  // namespace framework
