#include "framework/layers/normalization/batch_norm.hpp"

#include "framework/compute/copy.hpp"
#include "framework/layers/normalization/batch_norm_kernels.hpp"
#include "framework/layers/portable_layer.hpp"

namespace framework {
namespace {

class BatchNormLayer final : public PortableLayer {
 public:
  BatchNormLayer() = default;
  BatchNormLayer(const Layer& declared, const BatchNormTail& tail) : declared_(&declared), tail_(tail) {}

 private:
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = BackwardReadsInput() ? Reads::kBottom : Reads::kNothing,
            .backward_bottoms = 1,
            .in_place = true,
            .replayable = true};
  }

  Footprint footprint(const Blobs& /*bottom*/, const Blobs& top) const override {
    return {.per_batch = HasMask() ? MaskBytes(ExtentOf(*top[0], Device::kGpu)) : 0};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    if (!(fields().eps() >= 0)) FailField("batch_norm_param.eps", " is ", fields().eps(), "; use 0 or more");
    if (const float fraction = fields().moving_average_fraction(); !(fraction >= 0 && fraction <= 1)) {
      FailField("batch_norm_param.moving_average_fraction", " is ", fraction, "; use a value from 0 to 1");
    }
    AddStatistic({bottom[0]->channels()});  // Running sums of means, of variances, and of their weights.
    AddStatistic({bottom[0]->channels()});
    AddStatistic({1});
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const std::int64_t channels = Statistic(0).count();
    if (bottom[0]->channels() != channels) {
      Fail(Describe(bottom, 0), " has ", bottom[0]->channels(), " channels, but the statistics are for ", channels);
    }
    for (Blob* y : top) y->ReshapeLike(*bottom[0]);
    moments_.Resize(channels);
    gradient_moments_.Resize(channels);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (top[0]->count() == 0) return;
    const Extent extent = ExtentOf(*top[0], device);
    ChannelMoments* moments = moments_.Overwrite(device);
    WithType(top[0]->format(device).type, [&]<class T>() {
      const T* x = bottom[0]->data<T>(device);
      if (UsesBatchStatistics(*this)) {
        Launch(device, ChannelSums{extent, &workspace()},
               MeasureBatch<T>{x, extent, fields().eps(), fields().moving_average_fraction(),
                               Statistic(0).mutable_data(device), Statistic(1).mutable_data(device),
                               Statistic(2).mutable_data(device), moments, fields().store_averages()});
      } else {
        Launch(device, Indices{extent.channels},
               RecallMoments{fields().eps(), Statistic(0).data(device), Statistic(1).data(device),
                             Statistic(2).data(device), moments});
      }
      Launch(device, Channels{extent},
             NormalizeBatch<T>{{moments, ScaleData(device, kGamma), ScaleData(device, kBeta)},
                               x,
                               tail_.adds_residual ? bottom[1]->data<T>(device) : nullptr,
                               tail_.negative_slope.value_or(1),
                               HasMask() ? Mask(extent).Overwrite(device) : nullptr,
                               top[0]->mutable_data<T>(device)});
    });
    if (top.size() == 2) CopyData(device, *top[0], *top[1]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (top[0]->count() == 0) return;
    WithType(top[0]->format(device).type, [&]<class T>() {
      if (SignFollowsFromInput()) {
        BackwardAs<T, true>(device, top, propagate_down, bottom);
      } else {
        BackwardAs<T, false>(device, top, propagate_down, bottom);
      }
    });
  }

  template <class T, bool kSignFromX>
  void BackwardAs(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) {
    const Extent extent = ExtentOf(*top[0], device);
    const Normalization normalization{moments_.Read(device), ScaleData(device, kGamma), ScaleData(device, kBeta)};
    GradientMoments* gradient_moments =
        propagate_down[0] && UsesBatchStatistics(*this) ? gradient_moments_.Overwrite(device) : nullptr;
    GradientInputs<T, kSignFromX> inputs{normalization,
                                         BackwardReadsInput() ? bottom[0]->data<T>(device) : nullptr,
                                         top[0]->diff<T>(device),
                                         top.size() == 2 ? top[1]->diff<T>(device) : nullptr,
                                         HasMask() ? Mask(extent).Read(device) : nullptr,
                                         tail_.negative_slope.value_or(1)};
    T* g = tail_.adds_residual && propagate_down[1] ? bottom[1]->mutable_diff<T>(device) : nullptr;
    if (g != nullptr || gradient_moments != nullptr || Learns(kGamma) || Learns(kBeta)) {
      Launch(device, ChannelSums{extent, &workspace()},
             SumGradients<T, kSignFromX>{inputs, static_cast<double>(extent.outer * extent.inner), g,
                                         ScaleDiff(device, kGamma), ScaleDiff(device, kBeta), gradient_moments});
    }
    if (!propagate_down[0]) return;
    // One array to read, in place of three.
    if (g != nullptr) inputs = {normalization, inputs.x, g, nullptr, nullptr, 1};
    Launch(device, Channels{extent},
           NormalizeBatchGradient<T, kSignFromX>{inputs, gradient_moments, bottom[0]->mutable_diff<T>(device)});
  }

  const caffe::BatchNormParameter& fields() const { return param().batch_norm_param(); }
  Blob& Statistic(int index) const { return *declared_->blobs()[index]; }
  bool BackwardReadsInput() const { return UsesBatchStatistics(*this) || Learns(kGamma); }

  static Extent ExtentOf(const Blob& blob, Device device) {
    return blob.num_axes() < 2 ? Extent{.outer = blob.count()} : blob.ExtentAround(1, device);
  }

  static constexpr int kGamma = 0;
  static constexpr int kBeta = 1;
  bool ScaleHas(int index) const { return tail_.scale != nullptr && index < std::ssize(tail_.scale->blobs()); }
  bool Learns(int index) const {
    return ScaleHas(index) && tail_.scale_needs_backward && tail_.scale->param_propagate_down(index);
  }
  const float* ScaleData(Device device, int index) const {
    return ScaleHas(index) ? tail_.scale->blobs()[index]->data(device) : nullptr;
  }
  float* ScaleDiff(Device device, int index) const {
    return Learns(index) ? tail_.scale->blobs()[index]->mutable_diff(device) : nullptr;
  }

  bool SignFollowsFromInput() const { return tail_.negative_slope && !tail_.adds_residual && BackwardReadsInput(); }
  bool HasMask() const { return tail_.negative_slope && tail_.needs_backward && !SignFollowsFromInput(); }
  static std::int64_t MaskBytes(const Extent& extent) { return extent.count() / (Channels{extent}.wide() ? kWide : 1); }
  Array<std::uint8_t>& Mask(const Extent& extent) {
    mask_.Resize(MaskBytes(extent));
    return mask_;
  }

  const Layer* declared_ = this;
  BatchNormTail tail_;
  Array<ChannelMoments> moments_;
  Array<GradientMoments> gradient_moments_;
  Array<std::uint8_t> mask_;
};
REGISTER_LAYER("BatchNorm", BatchNormLayer);

}  // namespace

bool UsesBatchStatistics(const Layer& batch_norm) {
  const caffe::BatchNormParameter& fields = batch_norm.param().batch_norm_param();
  return fields.has_use_global_stats() ? !fields.use_global_stats() : batch_norm.phase() == caffe::TRAIN;
}

std::shared_ptr<Layer> FuseBatchNorm(const Layer& batch_norm, const BatchNormTail& tail) {
  auto fused = std::make_shared<BatchNormLayer>(batch_norm, tail);
  fused->AttachLike(batch_norm);
  return fused;
}

}  // namespace framework
