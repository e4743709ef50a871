#include "framework/net/inspect/cross_check.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <string>

#include "framework/net/internals.hpp"

namespace framework {
namespace {

constexpr float kTolerance = 1e-3F;  // This is relative to an array's largest magnitude.
constexpr float kFloor = 1e-4F;  // This allows for sums that cancel, such as the gradient of a bias before BatchNorm.

bool IsAllZeros(const Blob& blob) {
  return std::ranges::all_of(blob.values(), [](float value) { return value == 0; });
}

// Positive inputs below 1 suit most layers: as a label or an index, each means 0.
void SupplyNoise(const Net& net) {
  std::mt19937 generator(1);
  const auto fill = [&](Blob& blob, float low, float high) {
    std::uniform_real_distribution<float> uniform(low, high);
    if (IsAllZeros(blob)) std::ranges::generate(blob.mutable_values(), [&] { return uniform(generator); });
  };
  for (const int id : net.input_ids()) fill(*net.blobs()[id], 0.01F, 0.99F);
  for (const auto& layer : net.layers()) {
    for (const auto& blob : layer->blobs()) {
      const bool is_matrix = blob->num_axes() > 1;
      const float bound = is_matrix ? std::sqrt(3 / static_cast<float>(std::max<std::int64_t>(blob->count(1), 1))) : 1;
      fill(*blob, is_matrix ? -bound : 0.5F, bound);
    }
  }
}

// Throws if the two arrays differ, and otherwise makes them exactly equal.
void Compare(const Layer& layer, const std::string& what, std::span<const float> expected, std::span<float> actual) {
  if (expected.size() != actual.size()) {
    layer.Fail("the two devices differ: ", what, " has ", actual.size(), " values in place of ", expected.size());
  }
  float largest = 0;
  for (const float value : expected) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const bool both_nan = std::isnan(expected[i]) && std::isnan(actual[i]);
    if (both_nan || actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= kTolerance * largest + kFloor)
      continue;
    layer.Fail("the two devices differ: value ", i, " of ", what, " is ", actual[i], " in place of ", expected[i]);
  }
  std::ranges::copy(expected, actual.begin());
}

void CopyStart(const Net& from, const Net& to) {
  const auto copy = [](const Blob& source, Blob& target) {
    std::ranges::copy(source.values(), target.mutable_values().begin());
  };
  for (const int id : from.input_ids()) copy(*from.blobs()[id], *to.blobs()[id]);
  for (std::size_t i = 0; i < from.layers().size(); ++i) {
    const auto& blobs = from.layers()[i]->blobs();
    for (std::size_t k = 0; k < blobs.size(); ++k) copy(*blobs[k], *to.layers()[i]->blobs()[k]);
  }
}

}  // namespace

void CrossCheck(const CrossCheckSide& reference, const CrossCheckSide& candidate) {
  const Net& expected = reference.net;
  const Net& actual = candidate.net;
  SupplyNoise(expected);
  CopyStart(expected, actual);
  const auto on_both = [&](auto pass, int layer) {
    for (const CrossCheckSide* side : {&reference, &candidate}) {
      side->use_device();
      (side->net.*pass)(layer, layer);
    }
  };

  const int layers = static_cast<int>(expected.layers().size());
  for (int i = 0; i < layers; ++i) {
    on_both(&Net::ForwardFromTo, i);
    for (const int id : expected.top_ids(i)) {
      Compare(*expected.layers()[i], Text("top \"", expected.blob_names()[id], '"'), expected.blobs()[id]->values(),
              actual.blobs()[id]->mutable_values());
    }
  }
  for (int i = layers - 1; i >= 0; --i) {
    const Node& step = GraphOf(expected).nodes[i];
    if (!step.needs_backward) continue;
    on_both(&Net::BackwardFromTo, i);
    const Layer& layer = *expected.layers()[i];
    const std::vector<int> bottoms = expected.bottom_ids(i);
    for (std::size_t k = 0; k < bottoms.size(); ++k) {
      if (!step.propagate_down[k]) continue;
      Compare(layer, Text("the gradient of \"", expected.blob_names()[bottoms[k]], '"'),
              expected.blobs()[bottoms[k]]->gradients(), actual.blobs()[bottoms[k]]->mutable_gradients());
    }
    for (std::size_t k = 0; k < layer.blobs().size(); ++k) {
      Compare(layer, Text("the gradient of parameter ", k), layer.blobs()[k]->gradients(),
              actual.layers()[i]->blobs()[k]->mutable_gradients());
    }
  }
}

}  // namespace framework
