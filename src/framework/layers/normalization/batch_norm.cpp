// BatchNorm normalises each channel: y = (x - mean) / sqrt(variance + eps) (Ioffe and Szegedy, 2015). It uses the
// batch's own statistics in TRAIN, and stored moving averages in TEST or with `use_global_stats`. As in Caffe, the
// learned scale and shift are left to a Scale layer after it.
//
// Its three blobs are the moving sums of the mean and of the variance, and the total weight that divides both.
#include "framework/compute/batch_norm.hpp"

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/filler.hpp"
#include "framework/layers/stored_forms.hpp"

namespace framework {
namespace {

class BatchNormLayer final : public PortableLayer, public AdaptsStoredLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }

  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = UsesBatchStatistics() ? Reads::kBottom : Reads::kNothing,
            .in_place = true,
            .replayable = true};
  }

  Role role() const override { return {Normalization()}; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    if (!(fields().eps() >= 0)) FailField("batch_norm_param.eps", " is ", fields().eps(), "; use 0 or more");
    if (const float fraction = fields().moving_average_fraction(); !(fraction >= 0 && fraction <= 1)) {
      FailField("batch_norm_param.moving_average_fraction", " is ", fraction, "; use a value from 0 to 1");
    }
    if (!(fields().initial_variance() >= 0)) {
      FailField("batch_norm_param.initial_variance", " is ", fields().initial_variance(), "; use 0 or more");
    }
    const auto starting_at = [&](float value) {
      return fields().has_initial_variance() ? std::optional(ConstantFiller(value)) : std::nullopt;
    };
    AddStatistic({bottom[0]->channels()}, UsesBatchStatistics());
    AddStatistic({bottom[0]->channels()}, UsesBatchStatistics(), starting_at(fields().initial_variance()));
    AddStatistic({1}, UsesBatchStatistics(), starting_at(1));
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const std::int64_t channels = blobs()[0]->count();
    if (bottom[0]->channels() != channels) {
      Fail(Describe(bottom, 0), " has ", bottom[0]->channels(), " channels, but the statistics are for ", channels);
    }
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    normalizer_.Forward(device, {Normalization()}, workspace(), *bottom[0], nullptr, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    normalizer_.Backward(device, {Normalization()}, workspace(), *bottom[0], nullptr,
                         {.y = top[0]->diff_buffer().get(), .x = bottom[0]->diff_buffer().get()});
  }

  void Adapt(StoredLayer& stored, const std::filesystem::path& file) const override {
    constexpr std::size_t kBlobsOfNvCaffe = 5;
    if (stored.blobs.size() != kBlobsOfNvCaffe) return;
    Fail("it has three blobs, but five in ", file, ", as NVCaffe and DIGITS save it with a scale and a bias; add ",
         "scale_bias: true to its batch_norm_param");
  }

  const caffe::BatchNormParameter& fields() const { return param().batch_norm_param(); }

  bool UsesBatchStatistics() const {
    return fields().has_use_global_stats() ? !fields().use_global_stats() : phase() == caffe::TRAIN;
  }

  NormalizationRole Normalization() const {
    return {.mean_sum = blobs()[0].get(),
            .variance_sum = blobs()[1].get(),
            .weight_sum = blobs()[2].get(),
            .eps = fields().eps(),
            .uses_batch_statistics = UsesBatchStatistics(),
            .moving_average_fraction = fields().moving_average_fraction(),
            .stores_averages = fields().store_averages(),
            .stores_biased_variance = fields().biased_variance()};
  }

  BatchNormalizer normalizer_;
};
REGISTER_LAYER("BatchNorm", BatchNormLayer);

}  // namespace
}  // namespace framework
