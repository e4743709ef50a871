// y = base^(shift + scale x), which is kept as a power of e.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

// Returns the natural logarithm of a `base` field, in which -1 stands for e.
float LogOfBase(const auto& layer, const char* field, float base) {
  if (base == -1) return 1;
  if (!(base > 0 && std::isfinite(base))) layer.FailField(field, " is ", base, "; use more than 0, or -1 for e");
  return std::log(base);
}

struct Exp {
  static constexpr char kLayerType[] = "Exp";

  float scale;
  float shift;

  static Exp From(const auto& layer) {
    const auto& fields = layer.param().exp_param();
    const float log_base = LogOfBase(layer, "exp_param.base", fields.base());
    return {.scale = log_base * fields.scale(), .shift = log_base * fields.shift()};
  }

  HOST_DEVICE static Reads backward_reads() { return Reads::kTop; }
  HOST_DEVICE float Value(float x) const { return expf(shift + scale * x); }
  HOST_DEVICE float Derivative(float y) const { return scale * y; }
};

}  // namespace framework::activations
