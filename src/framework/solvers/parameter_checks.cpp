#include "framework/solvers/parameter_checks.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "framework/core/problems.hpp"
#include "framework/core/units.hpp"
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

bool IsAllZero(const Layer& layer) {
  const auto& blobs = layer.blobs();
  return !blobs.empty() && blobs[0]->num_axes() >= 2 &&
         std::ranges::all_of(blobs, [](const auto& blob) { return IsZero(*blob); });
}

bool KeepsZero(const Role& role) {
  const auto adds_nothing = [](const ChannelAffineRole& affine) {
    return affine.shift.blob == nullptr || IsZero(*affine.shift.blob);
  };
  if (role.Is<ChannelAffineRole>()) return adds_nothing(role.As<ChannelAffineRole>());
  if (!role.Is<NormalizationRole>()) return false;
  const auto normalization = role.As<NormalizationRole>();
  return normalization.uses_batch_statistics && adds_nothing(normalization.affine.value_or(ChannelAffineRole{}));
}

// Returns whether a value that is 0 everywhere gets no gradient, now or later, because it reaches a ReLU as 0.
bool IsDeadEnd(const Graph& graph, const std::vector<int>& consumers, int value) {
  for (; graph.values[value].loss_weight == 0 && consumers[value] != kNone;
       value = graph.nodes[consumers[value]].tops[0]) {
    const Node& next = graph.nodes[consumers[value]];
    if (next.bottoms.size() != 1 || next.tops.size() != 1) return false;
    const Role role = next.layer->role();
    if (role.Is<ActivationRole>()) {
      const auto relu = role.As<ActivationRole>().activation.relu();
      return relu && relu->negative_slope == 0 && !role.As<ActivationRole>().activation.is_identity();
    }
    if (!KeepsZero(role)) return false;
  }
  return false;
}

}  // namespace

void CheckDeadLayers(const Net& train_net) {
  const Graph& graph = GraphOf(train_net);
  std::vector<int> consumers(graph.values.size(), kNone);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const int bottom : graph.nodes[i].bottoms) consumers[bottom] = i;
  }
  const std::vector<const Layer*> missing = graph.missing_weights.layers();
  const std::set<const Layer*> is_missing(missing.begin(), missing.end());
  std::vector<const Layer*> dead;
  for (const Node& node : graph.nodes) {
    if (!node.needs_backward || node.tops.size() != 1 || !is_missing.contains(node.layer.get())) continue;
    if (IsAllZero(*node.layer) && IsDeadEnd(graph, consumers, node.tops[0])) dead.push_back(node.layer.get());
  }
  if (dead.empty()) return;
  std::vector<std::string> others;
  for (const Layer* layer : std::span(dead).subspan(1)) others.push_back(layer->name());
  dead[0]->Fail("its weights start at 0 and would stay there, since the ReLU after it passes no gradient at 0",
                others.empty() ? "" : "; so would those of ", Enumerate(others),
                "; start from pretrained weights that have these layers, as with --weights FILE, or give each a ",
                R"(weight_filler such as { type: "msra" })");
}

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
