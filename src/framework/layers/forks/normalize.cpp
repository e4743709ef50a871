// Normalize is L2 normalisation with a learned scale: y = scale x / sqrt(sum x^2 + eps) (Liu et al., 2015). The sum is
// over the channels at one position, or with `across_spatial` over a whole item. There is one scale for each channel,
// or a single one with `channel_shared`, or none without `scale_term`. Without `across_channels`, each channel of an
// item has its own norm.
//
// With a normalize_param it is the layer of caffe-windows. That has no scale, takes the L2 or the L1 norm over the
// channels, gives four axes, and gives the norms as a second top.
#include "framework/layers/forks/normalize.hpp"

#include "framework/io/field_checker.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/filler.hpp"
#include "framework/layers/stored_forms.hpp"

namespace framework {
namespace {

class NormalizeLayer final : public PortableLayer, public AdaptsStoredLayer {
  static constexpr float kPlainEps = 1e-6F;

  Arity arity() const override { return {1, 1, 1, is_plain() ? 2 : 1}; }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    fields_ = param().norm_param();
    if (is_plain()) ReadPlainFields();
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

  void ReadPlainFields() {
    if (param().has_norm_param()) FailField("normalize_param", " is given beside norm_param; keep one");
    if (plain().normalize_type() != "L2" && plain().normalize_type() != "L1") {
      FailField("normalize_param.normalize_type", " is \"", plain().normalize_type(), R"("; use "L2" or "L1")");
    }
    fields_.set_scale_term(false);
    fields_.set_across_spatial(false);
    fields_.set_eps(kPlainEps);
  }

  // Without settings, only the weights show whether this is SSD's layer. The others have no scale, and agree with each
  // other on feature vectors.
  void Adapt(StoredLayer& stored, const std::filesystem::path& file) const override {
    if (!stored.blobs.empty() || param().has_norm_param() || !param().param().empty()) return;
    if (shape_.extent.inner > 1) {
      Fail("it has no scale in ", file, ", so it is not SSD's Normalize; add normalize_param { } for a norm at each ",
           "position, as in caffe-windows, or norm_param { scale_term: false } for one norm of each item");
    }
    stored.blobs[0] = ConstantBlob({}, 1);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() < 2) Fail(Describe(bottom, 0), " has no axis of channels");
    if (has_channel_scales() && bottom[0]->channels() != scale().count()) {
      Fail(Describe(bottom, 0), " has ", bottom[0]->channels(), " channels, but the scales were made for ",
           scale().count());
    }
    Extent extent = bottom[0]->ExtentAround(1, Device::kCpu);
    if (!fields().across_channels()) extent = {extent.outer * extent.channels, 1, extent.inner};
    shape_ = {extent, fields().across_spatial(), !has_channel_scales(), plain().normalize_type() == "L1"};
    inverse_norms_.Resize(shape_.lines().count());
    Shape shape = bottom[0]->shape();
    if (is_plain() && shape.size() < 4) shape.resize(4, 1);
    top[0]->Reshape(shape);
    shape[1] = 1;
    if (top.size() == 2) top[1]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(
        device, shape_.lines(),
        Normalize{shape_, fields().eps(), bottom[0]->data(device), ScalesOn(device), inverse_norms_.Overwrite(device),
                  top[0]->mutable_data(device), top.size() == 2 ? top[1]->mutable_data(device) : nullptr});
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
             NormalizeGradient{shape_, x, ScalesOn(device), inverse_norms, dy, bottom[0]->mutable_diff(device),
                               top.size() == 2 && plain().bp_norm() ? top[1]->diff(device) : nullptr,
                               !plain().fix_gradient()});
    }
  }

  bool has_channel_scales() const { return fields().scale_term() && !fields().channel_shared(); }
  Blob& scale() const { return *blobs()[0]; }
  const float* ScalesOn(Device device) const { return fields().scale_term() ? scale().data(device) : nullptr; }
  const caffe::NormalizeParameter& fields() const { return fields_; }
  const caffe::PlainNormalizeParameter& plain() const { return param().normalize_param(); }
  bool is_plain() const { return param().has_normalize_param(); }

  caffe::NormalizeParameter fields_;
  NormalizeShape shape_{};
  Array<float> inverse_norms_;
};
REGISTER_LAYER("Normalize", NormalizeLayer);

}  // namespace
}  // namespace framework
