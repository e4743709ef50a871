#include <memory>
#include <optional>

#include "framework/compute/convolution/convolver.hpp"
#include "framework/core/buffer.hpp"
#include "framework/net/plan/chain.hpp"
#include "framework/net/plan/folding.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

// A convolution and what follows it, in this order. Only the activation allows for a backward pass.
struct ConvolutionChain {
  ConvolutionRole convolution;
  std::optional<NormalizationRole> normalization;  // It uses stored statistics, and is folded into the weights.
  ChannelAffineRole affine;                        // This is folded too, if it follows the normalisation.
  bool adds_residual = false;                      // The residual is bottom 1.
  Activation activation;
  bool residual_comes_last = false;
  Blob* activation_input = nullptr;  // This blob saves the activation's input, if the backward pass reads it.
};

class FusedConvolution final : public Operation {
 public:
  FusedConvolution(const ConvolutionChain& chain, LayerContext& context) : chain_(chain), context_(context) {}

  Traits traits() const override {
    const bool reads_top = chain_.activation.backward_reads() == Reads::kTop;
    const Reads with_top = weights().learns ? Reads::kBoth : Reads::kTop;
    const Reads without_top = weights().learns ? Reads::kBottom : Reads::kNothing;
    return {.backward_reads = reads_top ? with_top : without_top, .replayable = true};
  }

  Footprint footprint(const Blobs& bottom, const Blobs& top) const override {
    Footprint bytes = convolver_.footprint(ProblemOf(Device::kGpu, bottom, top), *weights().blob);
    if (chain_.normalization && top[0]->format(Device::kGpu) == Format{}) {
      bytes.fixed += weights().blob->count() * std::int64_t{sizeof(float)};
    }
    return bytes;
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const Blob* filters = weights().blob;
    Epilogue epilogue{chain_.convolution.bias.blob, chain_.adds_residual ? bottom[1] : nullptr, chain_.activation,
                      chain_.residual_comes_last};
    ConvolutionProblem problem = ProblemOf(device, bottom, top);
    if (chain_.normalization) {
      const bool only_scales = convolver_.ScalesFilters(problem);
      folded_.Update(device, chain_.convolution, *chain_.normalization, chain_.affine, only_scales);
      (only_scales ? problem.filter_scales : filters) = &folded_.weights();
      epilogue.bias = &folded_.bias();
    }
    Buffer& x = *bottom[0]->data_buffer();
    Buffer& y = *top[0]->data_buffer();
    if (chain_.activation_input == nullptr) {
      convolver_.Forward(problem, x, *filters, epilogue, y);
    } else {
      Buffer& saved = *chain_.activation_input->data_buffer();
      convolver_.Forward(problem, x, *filters, {.bias = epilogue.bias}, saved);
      Epilogue{.activation = chain_.activation}.Apply(device, problem.y_extent(), saved, y);
    }
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const ConvolutionProblem problem = ProblemOf(device, bottom, top);
    const Blob& seen = chain_.activation_input != nullptr ? *chain_.activation_input : *top[0];
    Buffer* dy = top[0]->diff_buffer().get();
    EpilogueBackward(device, problem.y_extent(), chain_.activation, seen,
                     {.y = dy, .before_activation = dy, .bias = chain_.convolution.bias.mutable_diff(device)},
                     context_.workspace());
    convolver_.Backward(problem, context_.side_workspace(), *bottom[0], propagate_down[0], weights(), *top[0]);
  }

 private:
  const Operand& weights() const { return chain_.convolution.weights; }
  ConvolutionProblem ProblemOf(Device device, const Blobs& bottom, const Blobs& top) const {
    return ConvolutionProblem::Of(device, *chain_.convolution.geometry, context_, *bottom[0], *top[0]);
  }

  ConvolutionChain chain_;
  LayerContext& context_;
  FoldedParameters folded_;
  Convolver convolver_;
};

template <class Kind>
bool RunsForwardOnly(const Step& step, const Kind& /*role*/) {
  return !step.needs_backward;
}

// The fused backward pass overwrites its top's diff, so the prototxt has to have asked for the activation to work in
// place.
bool CanActivate(const Plan& plan, const Step& convolution, const Step& activation) {
  if (!activation.needs_backward) return true;
  const PlannedValue& top = plan.values[activation.tops[0]];
  return convolution.needs_backward && activation.bottoms[0] == convolution.tops[0] &&
         top.name == plan.values[activation.bottoms[0]].name && top.loss_weight == 0;
}

std::optional<Step> TryFusingConvolution(const Plan& plan, Chain& chain) {
  const Step& convolution = chain.first();
  const Role role = convolution.layer->role();
  if (!role.Is<ConvolutionRole>()) return std::nullopt;

  ConvolutionChain fused{.convolution = role.As<ConvolutionRole>()};
  if (!convolution.needs_backward) {
    fused.normalization = chain.Extend<NormalizationRole>([](const Step& step, const NormalizationRole& next) {
      return !step.needs_backward && !next.uses_batch_statistics;
    });
    if (fused.normalization) fused.affine = chain.AffineOf(*fused.normalization, RunsForwardOnly<ChannelAffineRole>);
    fused.adds_residual = chain.Extend<SumRole>(RunsForwardOnly<SumRole>).has_value();
  }
  const auto activation = chain.Extend<ActivationRole>(
      [&](const Step& step, const ActivationRole& /*next*/) { return CanActivate(plan, convolution, step); });
  if (activation) fused.activation = activation->activation;
  const bool runs_gpu_kernels = plan.device == Device::kGpu || StorageType(plan.options.precision) != DataType::kFloat;
  if (activation && !fused.adds_residual && !convolution.needs_backward && runs_gpu_kernels) {
    fused.adds_residual = fused.residual_comes_last = chain.Extend<SumRole>(RunsForwardOnly<SumRole>).has_value();
  }
  if (chain.size() == 1) return std::nullopt;

  const bool saves_input = convolution.needs_backward && fused.activation.backward_reads() == Reads::kBottom;
  if (saves_input) fused.activation_input = plan.values[convolution.tops[0]].blob.get();
  Step step = chain.ToStep(std::make_shared<FusedConvolution>(fused, *plan.context));
  if (saves_input) step.saved = convolution.tops;
  return step;
}

}  // namespace

void FuseConvolutions(Plan& plan) {
  FuseChains(plan, [&](Chain& chain) { return TryFusingConvolution(plan, chain); });
}

}  // namespace framework
