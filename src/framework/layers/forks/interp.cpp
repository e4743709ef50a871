// Interp resizes (N, C, H, W) feature maps by bilinear interpolation, with the corner pixels aligned. The new height
// and width come from a second bottom if there is one, else from the zoom and shrink factors, else from `height` and
// `width`.
#include "framework/layers/forks/interp.hpp"

#include "framework/layers/forks/resample_layer.hpp"

namespace framework {
namespace {

class InterpLayer final : public ResampleLayer<LinearRule> {
  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const caffe::InterpParameter& p = fields();
    if (p.pad_beg() > 0 || p.pad_end() > 0) {
      FailField("interp_param.pad_beg", " is ", p.pad_beg(), " and pad_end is ", p.pad_end(),
                "; use 0 or less, to crop");
    }
    if (p.zoom_factor() < 1 || p.shrink_factor() < 1) {
      FailField("interp_param.zoom_factor", " is ", p.zoom_factor(), " and shrink_factor is ", p.shrink_factor(),
                "; use 1 or more");
    }
    if (bottom.size() == 1 && !has_factor() && !(p.has_height() && p.has_width())) {
      FailField("interp_param",
                " needs height and width, or zoom_factor or shrink_factor, unless there is a second bottom");
    }
  }

  LinearRule RuleFor(const Blobs& bottom, int axis) const override {
    const caffe::InterpParameter& p = fields();
    const std::int64_t old_size = bottom[0]->shape(axis) + p.pad_beg() + p.pad_end();
    if (old_size < 1) FailField("interp_param.pad_beg", " and pad_end leave nothing of ", Describe(bottom, 0));
    std::int64_t size = axis == 2 ? p.height() : p.width();
    if (has_factor()) size = (old_size - 1) / p.shrink_factor() * p.zoom_factor() + 1;
    if (bottom.size() == 2) size = bottom[1]->shape(axis);
    return LinearRule::Between(-p.pad_beg(), static_cast<int>(old_size), CheckedSize(size));
  }

  bool has_factor() const { return fields().has_zoom_factor() || fields().has_shrink_factor(); }
  const caffe::InterpParameter& fields() const { return param().interp_param(); }
};
REGISTER_LAYER("Interp", InterpLayer);

}  // namespace
}  // namespace framework
