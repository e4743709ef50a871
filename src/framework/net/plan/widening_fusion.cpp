#include <memory>
#include <optional>

#include "framework/compute/copy.hpp"
#include "framework/compute/widening.hpp"
#include "framework/net/plan/chain.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

// What follows the normalisation and its affine map, in this order.
struct Ending {
  bool adds_residual = false;  // The residual is bottom 1.
  Activation activation;
  Blob* activation_input = nullptr;  // This blob saves the activation's input, if the backward pass reads it.
};

// A second top is the other half of a split.
class FusedWidening final : public Operation {
 public:
  FusedWidening(const ConvolutionRole& convolution, const NormalizationRole& normalization,
                const ChannelAffineRole& affine, const Ending& ending, LayerContext& context)
      : geometry_(*convolution.geometry),
        widening_(convolution, normalization, affine),
        ending_(ending),
        context_(context) {}

  Traits traits() const override {
    return {.backward_reads = ending_.activation.backward_reads() == Reads::kTop ? Reads::kBoth : Reads::kBottom,
            .backward_bottoms = 1,
            .replayable = true};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const ConvolutionProblem problem = ConvolutionProblem::Of(device, geometry_, context_, *bottom[0], *top[0]);
    const Blob* residual = ending_.adds_residual ? bottom[1] : nullptr;
    Buffer& y = *top[0]->data_buffer();
    if (ending_.activation_input == nullptr) {
      widening_.Forward(problem, *bottom[0], {.residual = residual, .activation = ending_.activation}, y);
    } else {
      Buffer& saved = *ending_.activation_input->data_buffer();
      widening_.Forward(problem, *bottom[0], {.residual = residual}, saved);
      Epilogue{.activation = ending_.activation}.Apply(device, problem.y_extent(), saved, y);
    }
    if (top.size() == 2) CopyData(device, *top[0], *top[1]);
  }

  // The gradient before the activation is the residual's. If nobody wants that, it overwrites the top's.
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (top[0]->count() == 0) return;
    const ConvolutionProblem problem = ConvolutionProblem::Of(device, geometry_, context_, *bottom[0], *top[0]);
    Buffer* dy = top[0]->diff_buffer().get();
    Buffer* g = ending_.adds_residual && propagate_down[1] ? bottom[1]->diff_buffer().get() : dy;
    const bool is_unchanged = g == dy && top.size() == 1 && ending_.activation.is_identity();
    EpilogueBackward(device, problem.y_extent(), ending_.activation,
                     ending_.activation_input != nullptr ? *ending_.activation_input : *top[0],
                     {.y = dy,
                      .second_y = top.size() == 2 ? top[1]->diff_buffer().get() : nullptr,
                      .before_activation = is_unchanged ? nullptr : g,
                      .sums = widening_.g_sums(device)},
                     context_.workspace());
    widening_.Backward(problem, *g, propagate_down[0], *bottom[0]);
  }

 private:
  const ConvolutionGeometry& geometry_;
  NormalizedWidening widening_;
  Ending ending_;
  LayerContext& context_;
};

// The fusion trades several passes over the wide blob for as many over the narrow one, and a dozen small kernels.
bool Pays(const Plan& plan, const ConvolutionGeometry& g) {
  constexpr std::int64_t kLeastElementsSaved = 30'000'000;
  constexpr std::int64_t kMostInputs = 256;  // The work on the small matrices grows with the square of this.
  if (!g.IsPointwise() || g.groups != 1 || g.in_channels % kWide != 0 || g.out_channels % kWide != 0) return false;
  const std::int64_t saved = g.batch * g.out_area() * (g.out_channels - g.in_channels);
  return g.in_channels <= kMostInputs && saved >= (plan.options.fuses_at_any_size ? 1 : kLeastElementsSaved);
}

// The backward pass may overwrite its first top's diff, so that has to be a gradient that nobody else looks at.
bool HasPrivateDiff(const Plan& plan, const Chain& chain) {
  const PlannedValue& top = plan.values[chain.last().tops[0]];
  return !top.diff_is_visible() && top.loss_weight == 0 && chain.last().needs_backward;
}

std::optional<Step> TryFusingWidening(const Plan& plan, Chain& chain) {
  constexpr Format kFormat{DataType::kBFloat16, Layout::kChannelsLast};
  const Step& first = chain.first();
  const Role role = first.layer->role();
  if (!role.Is<ConvolutionRole>() || !first.needs_backward) return std::nullopt;
  const auto convolution = role.As<ConvolutionRole>();
  if (plan.values[first.bottoms[0]].format != kFormat || !Pays(plan, *convolution.geometry)) return std::nullopt;
  const auto normalization = chain.Extend<NormalizationRole>(
      [](const Step& /*step*/, const NormalizationRole& next) { return next.uses_batch_statistics; });
  if (!normalization) return std::nullopt;

  const ChannelAffineRole affine = chain.AffineOf(*normalization);
  Ending ending{.adds_residual = chain.Extend<SumRole>().has_value()};
  if (const auto activation = chain.Extend<ActivationRole>()) ending.activation = activation->activation;
  chain.ExtendIf(SumsTwoGradients);
  if (!HasPrivateDiff(plan, chain)) return std::nullopt;

  const bool saves_input = ending.activation.backward_reads() == Reads::kBottom;
  if (saves_input) ending.activation_input = plan.values[first.tops[0]].blob.get();
  Step step = chain.ToStep(std::make_shared<FusedWidening>(convolution, *normalization, affine, ending, *plan.context));
  if (saves_input) step.saved = first.tops;
  return step;
}

}  // namespace

void FuseWidenings(Plan& plan) {
  FuseChains(plan, [&](Chain& chain) { return TryFusingWidening(plan, chain); });
}

}  // namespace framework
