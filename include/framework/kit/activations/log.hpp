// y = the logarithm of (shift + scale x) to a base, which is `factor` times the natural one.
#pragma once

#include <cmath>

#include "framework/kit/activations/exp.hpp"
#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Log {
  static constexpr char kLayerType[] = "Log";

  float factor;
  float scale;
  float shift;

  static Log From(const auto& layer) {
    const auto& fields = layer.param().log_param();
    if (fields.base() == 1)
      layer.FailField("log_param.base", " is 1, which has no logarithms; use another, or -1 for e");
    return {.factor = 1 / LogOfBase(layer, "log_param.base", fields.base()),
            .scale = fields.scale(),
            .shift = fields.shift()};
  }

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return factor * logf(shift + scale * x); }
  HOST_DEVICE float Derivative(float x) const { return factor * scale / (shift + scale * x); }
};

}  // namespace framework::activations
