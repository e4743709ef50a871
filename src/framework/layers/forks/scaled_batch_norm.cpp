// ScaledBatchNorm is NVCaffe's BatchNorm with `scale_bias`. Its blobs are the moving averages of the mean and of the
// variance, a number that is not read, the scale and the bias. The phase alone decides which statistics it uses.
#include <algorithm>
#include <utility>

#include "framework/io/field_checker.hpp"
#include "framework/layers/filler.hpp"
#include "framework/layers/forks/affine_batch_norm.hpp"

namespace framework {
namespace {

class ScaledBatchNormLayer final : public AffineBatchNormLayer {
  static constexpr int kBlobs = 5;
  static constexpr int kNumber = 2;
  static constexpr int kScale = 3;
  static constexpr int kBias = 4;
  static constexpr float kLeastEps = 1e-5F;

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const FieldChecker check(origin());
    check.Range("batch_norm_param.moving_average_fraction", fields().moving_average_fraction(), 0, 1);
    check.Range("batch_norm_param.eps", fields().eps(), 0);
    const Shape shape = {bottom[0]->channels()};
    AddStatistic(shape, phase() == caffe::TRAIN);
    AddStatistic(shape, phase() == caffe::TRAIN);
    AddStatistic({1}, /*depends_on_batches=*/false, ConstantFiller(1));
    AddParameter(shape, fields().has_scale_filler() ? fields().scale_filler() : ConstantFiller(1));
    AddParameter(shape, fields().bias_filler());
  }

  NormalizationRole Normalization() const override {
    const bool is_own_engine = fields().engine() == caffe::ConvolutionParameter::CAFFE;
    return {.mean_sum = blob(0),
            .variance_sum = blob(1),
            .weight_sum = one(),
            .eps = std::max(fields().eps(), kLeastEps),
            .uses_batch_statistics = phase() == caffe::TRAIN,
            .moving_average_fraction = fields().moving_average_fraction(),
            .stores_averages = true,
            .stores_biased_variance = is_own_engine,
            .replacing_passes = is_own_engine ? 2 : 1,
            .context = &context(),
            .affine = ChannelAffineRole{OperandAt(kScale), OperandAt(kBias)}};
  }

  void Adapt(StoredLayer& stored, const std::filesystem::path& /*file*/) const override {
    std::map<int, StoredBlob>& found = stored.blobs;
    const int count = static_cast<int>(found.size());
    if (found.empty() || found.rbegin()->first != count - 1) return;
    if (count == kScale) CompleteCaffes(found);
    if (count == kBlobs && blob(0)->count() > 1 && HasOneValue(found.at(kBias))) {
      // Older files have the scale and the bias first.
      std::map<int, StoredBlob> old = std::exchange(found, {});
      for (auto& [index, values] : old) found[(index + kScale) % kBlobs] = std::move(values);
    }
    for (auto& [index, values] : found) {
      if (index < kBlobs) Reinterpret(values, blob(index)->shape());
    }
  }

  // Caffe's three blobs are sums and their weight.
  void CompleteCaffes(std::map<int, StoredBlob>& found) const {
    if (!HasOneValue(found.at(kNumber))) return;
    float weight = 0;
    found.at(kNumber).read({&weight, 1});
    for (const int index : {0, 1}) {
      TransformValues(found.at(index), [weight](float sum) { return weight == 0 ? 0 : sum / weight; });
    }
    found[kNumber] = ConstantBlob({1}, 1);
    found[kScale] = ConstantBlob(blob(kScale)->shape(), 1);
    found[kBias] = ConstantBlob(blob(kBias)->shape(), 0);
  }

  static bool HasOneValue(const StoredBlob& stored) {
    return std::ranges::all_of(stored.shape.axes, [](std::int64_t size) { return size == 1; });
  }

  const caffe::BatchNormParameter& fields() const { return param().batch_norm_param(); }
};
REGISTER_LAYER("ScaledBatchNorm", ScaledBatchNormLayer);

}  // namespace
}  // namespace framework
