// BN is batch normalisation with its own scale and shift, which are its first two blobs. Forks have two kinds.
//
// SegNet's has no other blobs. It uses the batch's statistics in either phase, and gives them as a second and a third
// top. With `bn_mode: INFERENCE` it only scales and shifts. The kind of TSN and PSPNet has two more blobs, the moving
// averages of the mean and of the spread, which it uses in TEST or if it is frozen.
#include <cmath>
#include <optional>

#include "framework/compute/copy.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/layers/filler.hpp"
#include "framework/layers/forks/affine_batch_norm.hpp"

namespace framework {
namespace {

using Fields = caffe::BNParameter;

// Returns what the fourth blob of a stored layer holds, if the file shows that. Each fork has its own number for
// bn_param.
std::optional<Fields::Spread> SpreadOf(const StoredLayer& stored) {
  constexpr int kOfTsn = 137;
  constexpr int kOfPspNet = 152;
  constexpr int kOfResidualAttention = 148;
  constexpr int kOfLargeMargin = 201;
  const auto has = [&](int number) { return stored.settings.contains(number); };
  if (has(kOfTsn) || has(kOfPspNet)) return Fields::VARIANCE;
  if (has(kOfResidualAttention) || has(kOfLargeMargin)) return Fields::INVERSE_DEVIATION;
  Fields own;
  const auto found = stored.settings.find(caffe::LayerParameter::kBnParamFieldNumber);
  if (found == stored.settings.end() || !own.ParseFromString(found->second)) return std::nullopt;
  return own.spread();
}

class BNLayer final : public AffineBatchNormLayer {
  static constexpr float kSegNetEps = 1e-9F;

  Arity arity() const override { return {1, 1, 1, has_averages() || only_scales() ? 1 : 3}; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    if (has_averages()) return AddFourBlobs({1, bottom[0]->channels()});
    const Fields& p = fields();
    if (p.has_slope_filler() || p.has_bias_filler() || p.has_momentum() || p.has_eps() || p.has_frozen() ||
        p.has_spread()) {
      FailField("bn_param", " mixes SegNet's fields (scale_filler, shift_filler, bn_mode) with TSN's; keep one kind");
    }
    const Shape shape = {1, bottom[0]->channels(), 1, 1};
    AddParameter(shape, p.scale_filler());
    AddParameter(shape, p.shift_filler());
    mean_ = PrivateBlob(shape, 0);
    variance_ = PrivateBlob(shape, 1);
  }

  void AddFourBlobs(const Shape& shape) {
    const FieldChecker check(origin());
    check.Range("bn_param.momentum", fields().momentum(), 0, 1);
    check.Range("bn_param.eps", fields().eps(), 0);
    for (const caffe::FillerParameter& filler : {fields().slope_filler(), fields().bias_filler()}) {
      fields().frozen() ? AddStatistic(shape, /*depends_on_batches=*/false, filler) : AddParameter(shape, filler);
    }
    AddStatistic(shape, uses_batch(), ConstantFiller(0));
    AddStatistic(shape, uses_batch(), ConstantFiller(fields().frozen() || is_inverse() ? 1 : 0));
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    AffineBatchNormLayer::Reshape(bottom, top);
    for (std::size_t i = 1; i < top.size(); ++i) top[i]->ReshapeLike(*mean_);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    AffineBatchNormLayer::Forward(device, bottom, top);
    for (std::size_t i = 1; i < top.size(); ++i) CopyData(device, i == 1 ? *mean_ : *variance_, *top[i]);
  }

  // SegNet's statistics are moving averages that keep nothing of earlier batches.
  NormalizationRole Normalization() const override {
    const bool is_segnet = !has_averages();
    return {
        .mean_sum = is_segnet ? mean_.get() : blob(2),
        .variance_sum = is_segnet ? variance_.get() : blob(3),
        .weight_sum = one(),
        .eps = is_segnet ? kSegNetEps : fields().eps(),
        .uses_batch_statistics = uses_batch(),
        .moving_average_fraction = is_segnet ? 0 : fields().momentum(),
        .stores_averages = true,
        .stores_biased_variance = is_segnet || is_inverse() || fields().engine() == caffe::ConvolutionParameter::CAFFE,
        .stores_inverse_deviation = is_inverse(),
        .affine = ChannelAffineRole{OperandAt(0), OperandAt(1)}};
  }

  void Adapt(StoredLayer& stored, const std::filesystem::path& /*file*/) const override {
    for (auto& [index, values] : stored.blobs) Reinterpret(values, blob(0)->shape());
    const std::optional<Fields::Spread> spread = SpreadOf(stored);
    if (!has_averages() || !stored.blobs.contains(3) || spread.value_or(fields().spread()) == fields().spread()) return;
    TransformValues(stored.blobs.at(3), [eps = fields().eps(), inverts = is_inverse()](float value) {
      return inverts ? 1 / std::sqrt(value + eps) : std::max(1 / (value * value) - eps, 0.F);
    });
  }

  const Fields& fields() const { return param().bn_param(); }
  bool has_averages() const {
    return !fields().has_scale_filler() && !fields().has_shift_filler() && !fields().has_bn_mode();
  }
  bool only_scales() const { return fields().bn_mode() == Fields::INFERENCE; }
  bool is_inverse() const { return fields().spread() == Fields::INVERSE_DEVIATION; }
  bool uses_batch() const { return has_averages() ? phase() == caffe::TRAIN && !fields().frozen() : !only_scales(); }

  std::unique_ptr<Blob> mean_;
  std::unique_ptr<Blob> variance_;
};
REGISTER_LAYER("BN", BNLayer);

}  // namespace
}  // namespace framework
