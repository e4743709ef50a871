// Upsample enlarges (N, C, H, W) feature maps by repeating each pixel, which is nearest-neighbour interpolation. With
// the mask of a max Pooling layer as a second bottom it unpools instead: each value goes back to the position that it
// was pooled from, and the rest of the top is zero.
#include "framework/layers/forks/upsample.hpp"

#include <cmath>
#include <vector>

#include "framework/compute/copy.hpp"
#include "framework/layers/forks/resample_layer.hpp"

namespace framework {
namespace {

class UpsampleLayer final : public ResampleLayer<NearestRule> {
  Traits traits() const override {
    return unpools() ? Traits{.backward_reads = Reads::kBottom, .replayable = true} : ResampleLayer::traits();
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::UpsampleParameter& p = fields();
    if (!(p.scale() >= 1 && p.scale() <= 0x1p24F && p.scale() == std::floor(p.scale()))) {
      FailField("upsample_param.scale", " is ", p.scale(), "; use a whole number, 1 or more");
    }
    if (p.has_scale_h() != p.has_scale_w() || (p.has_scale_h() && p.has_scale())) {
      FailField("upsample_param", " takes either scale, or both scale_h and scale_w");
    }
    if (p.has_upsample_h() != p.has_upsample_w()) {
      FailField("upsample_param", " needs both upsample_h and upsample_w, or neither");
    }
  }

  NearestRule RuleFor(const Blobs& bottom, int axis) const override {
    if (unpools() && bottom[1]->shape() != bottom[0]->shape()) {
      Fail(Describe(bottom, 1), " has to be a Pooling layer's mask, in the shape of ", Describe(bottom, 0));
    }
    const caffe::UpsampleParameter& p = fields();
    const std::int64_t old_size = bottom[0]->shape(axis);
    if (p.has_upsample_h()) {
      const int size = CheckedSize(axis == 2 ? p.upsample_h() : p.upsample_w());
      return {old_size, size, size};
    }
    const std::int64_t scale = !p.has_scale_h() ? static_cast<std::int64_t>(p.scale())
                               : axis == 2      ? p.scale_h()
                                                : p.scale_w();
    return {1, scale, CheckedSize(old_size * scale - ((axis == 2 ? p.pad_out_h() : p.pad_out_w()) ? 1 : 0))};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (!unpools()) return ResampleLayer::Forward(device, bottom, top);
    Fill(device, *top[0]->data_buffer(), 0);
    Launch(device, Planes(*bottom[0]),
           Unpool{bottom[1]->data(device), Guard(device, *top[0]), false, bottom[0]->data(device),
                  top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (!unpools()) return ResampleLayer::Backward(device, top, propagate_down, bottom);
    Launch(device, Planes(*bottom[0]),
           Unpool{bottom[1]->data(device), Guard(device, *top[0]), true, top[0]->diff(device),
                  bottom[0]->mutable_diff(device)});
  }

  static Lines Planes(const Blob& blob) { return {{.outer = blob.count(0, 2), .channels = blob.count(2)}}; }
  IndexGuard Guard(Device device, const Blob& top) const {
    return context().Guard(device, *this, "mask index", top.count(2),
                           "make the top as large as what was pooled, with upsample_h and upsample_w");
  }
  bool unpools() const { return param().bottom_size() == 2; }
  const caffe::UpsampleParameter& fields() const { return param().upsample_param(); }
};
REGISTER_LAYER("Upsample", UpsampleLayer);

}  // namespace
}  // namespace framework
