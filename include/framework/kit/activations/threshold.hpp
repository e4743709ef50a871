// y = 1 where x > threshold, otherwise 0.
#pragma once

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Threshold {
  static constexpr char kLayerType[] = "Threshold";
  static constexpr bool kHasGradient = false;

  float threshold;

  static Threshold From(const auto& layer) { return {layer.param().threshold_param().threshold()}; }

  HOST_DEVICE static Reads backward_reads() { return Reads::kNothing; }
  HOST_DEVICE float Value(float x) const { return x > threshold ? 1 : 0; }
  HOST_DEVICE static float Derivative(float /*unused*/) { return 0; }
};

}  // namespace framework::activations
