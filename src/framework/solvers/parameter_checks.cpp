#include "framework/solvers/parameter_checks.hpp"

#include <algorithm>

#include "framework/core/problems.hpp"
#include "framework/kit/role.hpp"
#include "framework/net/internals.hpp"

namespace framework {
namespace {

bool IsZero(const Blob& blob) {
  return std::ranges::all_of(blob.values(), [](float value) { return value == 0; });
}

void CheckFrozenLayer(const Node& node) {
  const Layer& layer = *node.layer;
  if (const Role role = layer.role(); role.Is<NormalizationRole>()) {
    const auto normalization = role.As<NormalizationRole>();
    if (normalization.uses_batch_statistics || !IsZero(*normalization.variance_sum)) return;
    layer.Fail("it is to use stored statistics, but has none; load weights that have them, or remove use_global_stats");
  }
  const bool passes_gradient = std::ranges::any_of(node.propagate_down, std::identity{});
  if (!passes_gradient || layer.blobs().empty() || layer.param_propagate_down(0)) return;
  if (const Blob& weights = *layer.blobs()[0]; weights.num_axes() >= 2 && IsZero(weights)) {
    layer.Fail(
        "its weights are frozen at 0, so nothing before it can learn; load or set them, or give a weight_filler ",
        R"(such as { type: "bilinear" })");
  }
}

}  // namespace

void CheckFrozenLayers(const Net& train_net) {
  Problems problems;
  for (const Node& node : GraphOf(train_net).nodes) problems.Try([&] { CheckFrozenLayer(node); });
  problems.ThrowIfAny();
}

void CheckTestLayers(const Net& test_net) {
  Problems problems;
  for (const Layer* layer : GraphOf(test_net).missing_weights.layers()) {
    problems.Try([&] {
      layer->Fail("the training net has no layer of this name, so its weights would never be trained; use the same ",
                  "name in both nets, or load weights for it");
    });
  }
  problems.ThrowIfAny();
}

}  // namespace framework
