// y = (shift + scale x)^power.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Power {
  static constexpr char kLayerType[] = "Power";

  float power;
  float scale;
  float shift;

  static Power From(const auto& layer) {
    const auto& fields = layer.param().power_param();
    return {.power = fields.power(), .scale = fields.scale(), .shift = fields.shift()};
  }

  HOST_DEVICE Reads backward_reads() const { return is_linear() ? Reads::kNothing : Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return Raise(shift + scale * x, power); }
  HOST_DEVICE float Derivative(float x) const {
    return power * scale * (is_linear() ? 1 : Raise(shift + scale * x, power - 1));
  }

  HOST_DEVICE bool is_linear() const { return power == 1 || power == 0 || scale == 0; }
  // Most nets only rescale or square, and powf would be slower than their memory.
  HOST_DEVICE static float Raise(float base, float exponent) {
    return exponent == 1 ? base : exponent == 2 ? base * base : powf(base, exponent);
  }
};

}  // namespace framework::activations
