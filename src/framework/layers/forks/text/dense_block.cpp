// DenseBlock is a whole block of DenseNet (Huang et al., 2017), as caffe_ocr has it. Each round normalises all the
// channels so far, applies a ReLU and a 3 x 3 convolution, and appends `growthRate` channels. With `use_BC` it first
// does the same with a 1 x 1 convolution. The filters are applied turned by 180 degrees.
//
// The blobs come in groups with one for each round: filters, scales, biases, means and variances. With `use_BC` those
// are of the 3 x 3 filters and the first normalisation, and five more groups have the 1 x 1 filters and the second. The
// last blob is the weight by which the means and variances have to be divided, unless it is 0.
#include "framework/layers/forks/text/dense_block.hpp"

#include <deque>

#include "framework/compute/batch_norm.hpp"
#include "framework/compute/convolution/convolver.hpp"
#include "framework/compute/copy.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/activation/dropout.hpp"

namespace framework {
namespace {

class DenseBlockLayer final : public PortableLayer {
  static constexpr int kGroups = 5;
  static constexpr int kMostRounds = 1000;
  static constexpr std::int64_t kBottleneckFactor = 4;

  // A normalisation, a ReLU and a convolution.
  struct Unit {
    // These are indices of blobs. The bias, the mean and the variance follow the scale by a group each.
    int filters = 0;
    int scale = 0;
    ConvolutionGeometry geometry;
    Blob input;
    Blob normalized;
    Blob turned;
    Derivation turning;
    BatchNormalizer normalizer;
    Convolver convolver;
  };

  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }

  double operations(const Blobs& bottom, const Blobs& /*top*/) const override {
    double weights = 0;
    for (const Unit& unit : units_) weights += static_cast<double>(blobs()[unit.filters]->count());
    return 2 * weights * static_cast<double>(bottom[0]->num() * bottom[0]->count(2));
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const caffe::DenseBlockParameter& p = fields();
    const FieldChecker check(origin().Field("denseblock_param"), "denseblock_param");
    check.Range("numTransition", static_cast<float>(p.numtransition()), 1, kMostRounds);
    check.Positive("growthRate", static_cast<float>(p.growthrate()));
    check.Range("moving_average_fraction", p.moving_average_fraction(), 0, 1);
    check.Range("dropout_amount", p.dropout_amount(), 0, 0.999F);
    channels_ = bottom[0]->channels();
    const std::int64_t narrow = kBottleneckFactor * growth();
    const auto inputs = [&](int round) { return channels_ + round * growth(); };
    AddGroups([&](int round) { return Shape{growth(), p.use_bc() ? narrow : inputs(round), 3, 3}; }, inputs);
    if (p.use_bc())
      AddGroups([&](int round) { return Shape{narrow, inputs(round), 1, 1}; }, [&](int) { return narrow; });
    AddStatistic({1}, /*depends_on_batches=*/false);
    one_.mutable_values()[0] = 1;

    const auto add_unit = [&](int filter_group, int scale_group, int round) {
      Unit& unit = units_.emplace_back();
      unit.filters = filter_group * rounds() + round;
      unit.scale = scale_group * rounds() + round;
    };
    for (int round = 0; round < rounds(); ++round) {
      if (p.use_bc()) add_unit(kGroups, 1, round);
      add_unit(0, p.use_bc() ? kGroups + 1 : 1, round);
    }
  }

  template <class Filters, class Channels>
  void AddGroups(const Filters& filters, const Channels& channels) {
    for (int round = 0; round < rounds(); ++round) AddParameter(filters(round), fields().filter_filler());
    for (const caffe::FillerParameter& filler : {fields().bn_scaler_filler(), fields().bn_bias_filler()}) {
      for (int round = 0; round < rounds(); ++round) AddParameter({1, channels(round), 1, 1}, filler);
    }
    for (int i = 0; i < 2 * rounds(); ++i) AddStatistic({1, channels(i % rounds()), 1, 1}, phase() == caffe::TRAIN);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    if (x.num_axes() != 4 || x.channels() != channels_ || x.count() == 0)
      Fail(Describe(bottom, 0), " has to be N x ", channels_, " x H x W");
    for (Unit& unit : units_) {
      const Blob& filters = *blobs()[unit.filters];
      unit.geometry = {
          .batch = x.num(), .in_channels = filters.channels(), .out_channels = filters.num(), .num_axes = 2};
      for (const int i : {0, 1}) {
        unit.geometry.axis[i] = {
            .in = x.shape(2 + i), .out = x.shape(2 + i), .kernel = filters.width(), .pad = filters.width() / 2};
      }
      unit.input.Reshape({x.num(), filters.channels(), x.height(), x.width()});
      unit.normalized.ReshapeLike(unit.input);
    }
    added_.Reshape({x.num(), growth(), x.height(), x.width()});
    top[0]->Reshape({x.num(), channels_ + rounds() * growth(), x.height(), x.width()});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    DivideStatistics();
    *pass_.Overwrite(Device::kCpu) = context().pass();
    float* all = top[0]->mutable_data(device);
    const std::int64_t item = top[0]->count(1);
    Copy(device, {bottom[0]->data(device), bottom[0]->count(1), all, item, bottom[0]->count(1), false});
    for (int round = 0; round < rounds(); ++round) {
      Blob& input = units_[round * units_per_round()].input;
      Copy(device, {all, item, input.mutable_data(device), input.count(1), input.count(1), false});
      for (int i = round * units_per_round(); i < (round + 1) * units_per_round(); ++i)
        Run(device, units_[i], OutputOf(i));
      Drop(device, round, added_.mutable_data(device));
      Copy(device, {added_.data(device), added_.count(1), all + input.count(1), item, added_.count(1), false});
    }
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    sums_.ReshapeLike(*top[0]);
    CopyDiff(device, *top[0], sums_);
    float* all = sums_.mutable_diff(device);
    const std::int64_t item = sums_.count(1);
    for (int round = rounds() - 1; round >= 0; --round) {
      const Blob& input = units_[round * units_per_round()].input;
      Copy(device, {all + input.count(1), item, added_.mutable_diff(device), added_.count(1), added_.count(1), false});
      Drop(device, round, added_.mutable_diff(device));
      for (int i = (round + 1) * units_per_round() - 1; i >= round * units_per_round(); --i)
        RunBackward(device, units_[i], OutputOf(i));
      Copy(device, {input.diff(device), input.count(1), all, item, input.count(1), true});
    }
    if (!propagate_down[0]) return;
    Copy(device, {all, item, bottom[0]->mutable_diff(device), bottom[0]->count(1), bottom[0]->count(1), false});
  }

  void Run(Device device, Unit& unit, Blob& output) {
    const Blob& filters = *blobs()[unit.filters];
    unit.turning.Prepare(device, unit.turned, filters.shape(), Format{});
    unit.turning.Update(device, {&filters}, [device, &unit, &filters] {
      Launch(device, Indices{filters.count()},
             TurnFilters{filters.data(device), unit.turned.mutable_data(device), filters.count(2), false});
    });
    unit.normalizer.Forward(device, ProblemOf(unit), workspace(), unit.input, nullptr, unit.normalized);
    unit.convolver.Forward(ConvolutionProblem::Of(device, unit.geometry, context(), unit.normalized, output),
                           *unit.normalized.data_buffer(), unit.turned, {}, *output.data_buffer());
  }

  void RunBackward(Device device, Unit& unit, const Blob& output) {
    const Operand filters = OperandAt(unit.filters);
    if (filters.learns) Fill(device, *unit.turned.diff_buffer(), 0);
    unit.convolver.Backward(ConvolutionProblem::Of(device, unit.geometry, context(), unit.normalized, output),
                            context().side_workspace(), unit.normalized, true, {&unit.turned, filters.learns}, output);
    if (filters.learns) {
      Launch(device, Indices{unit.turned.count()},
             TurnFilters{unit.turned.diff(device), filters.mutable_diff(device), unit.turned.count(2), true});
    }
    unit.normalizer.Backward(device, ProblemOf(unit), workspace(), unit.input, nullptr,
                             {.y = unit.normalized.diff_buffer().get(), .x = unit.input.diff_buffer().get()});
  }

  BatchNormProblem ProblemOf(const Unit& unit) {
    return {.normalization = {.mean_sum = blobs()[unit.scale + 2 * rounds()].get(),
                              .variance_sum = blobs()[unit.scale + 3 * rounds()].get(),
                              .weight_sum = &one_,
                              .eps = 1e-5F,
                              .uses_batch_statistics = phase() == caffe::TRAIN,
                              .moving_average_fraction = 1 - fields().moving_average_fraction(),
                              .stores_averages = true},
            .affine = {OperandAt(unit.scale), OperandAt(unit.scale + rounds())},
            .activation = Activation(activations::Relu{})};
  }

  // Weights that caffe_ocr trained on a CPU hold sums. They become averages before their first use.
  void DivideStatistics() {
    const float weight = blobs().back()->values()[0];
    if (weight == 0) return;
    for (const Unit& unit : units_) {
      for (const int group : {2, 3}) {
        for (float& value : blobs()[unit.scale + group * rounds()]->mutable_values()) value /= weight;
      }
    }
    blobs().back()->mutable_values()[0] = 0;
  }

  // The backward pass draws the same random numbers again.
  void Drop(Device device, int round, float* values) {
    if (!fields().use_dropout() || phase() != caffe::TRAIN) return;
    const float ratio = fields().dropout_amount();
    Launch(device, Elements{added_.count()},
           DropElements<float>{
               values, values, ratio, 1 / (1 - ratio), DeriveSeed(seed(), round), pass_.Read(device), nullptr, {}});
  }

  void Copy(Device device, const CopyRuns& copy) const { Launch(device, Indices{added_.num() * copy.run, 2}, copy); }
  Blob& OutputOf(int unit) { return (unit + 1) % units_per_round() == 0 ? added_ : units_[unit + 1].input; }

  const caffe::DenseBlockParameter& fields() const { return param().denseblock_param(); }
  int rounds() const { return static_cast<int>(fields().numtransition()); }
  int units_per_round() const { return fields().use_bc() ? 2 : 1; }
  std::int64_t growth() const { return fields().growthrate(); }

  std::int64_t channels_ = 0;
  std::deque<Unit> units_;
  Blob added_;  // The channels that the current round adds.
  Blob sums_;   // Its diff collects the gradients of all the top's channels.
  Blob one_{Shape{1}};
  Array<std::int64_t> pass_{1};  // The number of the last forward pass.
};
REGISTER_LAYER("DenseBlock", DenseBlockLayer);

}  // namespace
}  // namespace framework
