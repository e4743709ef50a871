#include <optional>

#include "framework/layers/normalization/batch_norm.hpp"
#include "framework/net/plan/chain.hpp"

namespace framework {
namespace {

std::optional<Step> Fuse(Chain& chain) {
  if (chain.first().layer->type() != "BatchNorm") return std::nullopt;
  BatchNormTail tail;
  if (const Step* scale = chain.Extend("Scale", ScalesChannels)) {
    tail.scale = scale->layer.get();
    tail.scale_needs_backward = scale->needs_backward;
  }
  tail.adds_residual = chain.Extend("Eltwise", IsPlainSum) != nullptr;
  if (const Step* relu = chain.Extend("ReLU")) tail.negative_slope = relu->layer->param().relu_param().negative_slope();
  tail.needs_backward = chain.last().needs_backward;
  // Only worth it for the sum of the two gradients.
  chain.Extend("Split", [](const Step& split) { return split.tops.size() == 2 && split.needs_backward; });
  if (chain.size() == 1) return std::nullopt;
  return chain.Become(FuseBatchNorm(*chain.first().layer, tail));
}

}  // namespace

void FuseBatchNorms(Plan& plan) { FuseChains(plan, Fuse); }

}  // namespace framework
