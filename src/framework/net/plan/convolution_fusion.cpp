#include <optional>

#include "framework/layers/normalization/batch_norm.hpp"
#include "framework/layers/vision/convolution.hpp"
#include "framework/net/plan/chain.hpp"

namespace framework {
namespace {

bool RunsForwardOnly(const Step& step) { return !step.needs_backward; }

// Backward, the fused step finds the slope from its result, and overwrites that result's diff. So the prototxt has to
// have asked for the ReLU to work in place.
bool CanRectify(const Plan& plan, const Step& convolution, const Step& relu) {
  if (!relu.needs_backward) return true;
  const PlannedValue& top = plan.values[relu.tops[0]];
  return convolution.needs_backward && relu.propagate_down[0] && relu.bottoms[0] == convolution.tops[0] &&
         top.name == plan.values[relu.bottoms[0]].name && top.loss_weight == 0 &&
         relu.layer->param().relu_param().negative_slope() >= 0;
}

std::optional<Step> Fuse(const Plan& plan, Chain& chain) {
  const Step& convolution = chain.first();
  if (!IsFusibleConvolution(*convolution.layer) || convolution.tops.size() != 1) return std::nullopt;
  ConvolutionTail tail;
  if (RunsForwardOnly(convolution)) {
    const auto is_constant = [](const Step& step) {
      return RunsForwardOnly(step) && !UsesBatchStatistics(*step.layer);
    };
    if (const Step* batch_norm = chain.Extend("BatchNorm", is_constant)) {
      tail.batch_norm = batch_norm->layer.get();
      const auto is_foldable = [](const Step& step) { return RunsForwardOnly(step) && ScalesChannels(step); };
      if (const Step* scale = chain.Extend("Scale", is_foldable)) tail.scale = scale->layer.get();
    }
    tail.adds_residual =
        chain.Extend("Eltwise", [](const Step& step) { return RunsForwardOnly(step) && IsPlainSum(step); }) != nullptr;
  }
  if (const Step* relu = chain.Extend("ReLU", [&](const Step& step) { return CanRectify(plan, convolution, step); })) {
    tail.negative_slope = relu->layer->param().relu_param().negative_slope();
  }
  if (chain.size() == 1) return std::nullopt;
  return chain.Become(FuseConvolution(*convolution.layer, tail));
}

}  // namespace

void FuseConvolutions(Plan& plan) {
  FuseChains(plan, [&](Chain& chain) { return Fuse(plan, chain); });
}

}  // namespace framework
