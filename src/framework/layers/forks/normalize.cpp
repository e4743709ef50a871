// Normalize is L2 normalisation with a learned scale: y = scale x / sqrt(sum x^2 + eps) (Liu et al., 2015). The sum is
// over the channels at one position, or with `across_spatial` over a whole item. There is one scale for each channel,
// or a single one with `channel_shared`, or none without `scale_term`. Without `across_channels`, each channel of an
// item has its own norm.
#include "framework/layers/forks/normalize.hpp"

#include "framework/io/field_checker.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/filler.hpp"

namespace framework {
namespace {

class NormalizeLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    FieldChecker(origin()).Range("norm_param.eps", fields().eps(), 0);
    if (!fields().across_channels() && (!fields().across_spatial() || has_channel_scales())) {
      FailField("norm_param.across_channels", " is false, which needs across_spatial, and at most one scale");
    }
    if (!fields().scale_term()) {
      if (fields().has_scale_filler())
        FailField("norm_param.scale_filler", " is given without a scale_term; remove it");
      return;
    }
    AddParameter(fields().channel_shared() ? Shape{} : Shape{bottom[0]->channels()},
                 fields().has_scale_filler() ? fields().scale_filler() : ConstantFiller(1));
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() < 2) Fail(Describe(bottom, 0), " has no axis of channels");
    if (has_channel_scales() && bottom[0]->channels() != scale().count()) {
      Fail(Describe(bottom, 0), " has ", bottom[0]->channels(), " channels, but the scales were made for ",
           scale().count());
    }
    Extent extent = bottom[0]->ExtentAround(1, Device::kCpu);
    if (!fields().across_channels()) extent = {extent.outer * extent.channels, 1, extent.inner};
    shape_ = {extent, fields().across_spatial(), !has_channel_scales()};
    inverse_norms_.Resize(shape_.lines().count());
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, shape_.lines(),
           Normalize{shape_, fields().eps(), bottom[0]->data(device), ScalesOn(device),
                     inverse_norms_.Overwrite(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const float* x = bottom[0]->data(device);
    const float* dy = top[0]->diff(device);
    const float* inverse_norms = inverse_norms_.Read(device);
    if (fields().scale_term() && param_propagate_down(0)) {
      const Extent sums = shape_.one_scale ? Extent{1, 1, top[0]->count()} : shape_.extent;
      Launch(device, ChannelSums{sums, &workspace()},
             Total<NormalizeScaleGradient>{{}, {shape_, x, inverse_norms, dy, scale().mutable_diff(device)}});
    }
    if (propagate_down[0]) {
      Launch(device, shape_.lines(),
             NormalizeGradient{shape_, x, ScalesOn(device), inverse_norms, dy, bottom[0]->mutable_diff(device)});
    }
  }

  bool has_channel_scales() const { return fields().scale_term() && !fields().channel_shared(); }
  Blob& scale() const { return *blobs()[0]; }
  const float* ScalesOn(Device device) const { return fields().scale_term() ? scale().data(device) : nullptr; }
  const caffe::NormalizeParameter& fields() const { return param().norm_param(); }

  NormalizeShape shape_{};
  Array<float> inverse_norms_;
};
REGISTER_LAYER("Normalize", NormalizeLayer);

}  // namespace
}  // namespace framework
