// y = x where x > 0, otherwise alpha (e^x - 1). Clevert et al., 2015.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Elu {
  static constexpr char kLayerType[] = "ELU";

  float alpha;

  static Elu From(const auto& layer) { return {layer.param().elu_param().alpha()}; }

  // A negative alpha makes y positive on both sides, so that only x tells them apart.
  HOST_DEVICE Reads backward_reads() const { return alpha >= 0 ? Reads::kTop : Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return x > 0 ? x : alpha * expm1f(x); }
  HOST_DEVICE float Derivative(float x_or_y) const {
    return x_or_y > 0 ? 1 : alpha >= 0 ? x_or_y + alpha : alpha * expf(x_or_y);
  }
};

}  // namespace framework::activations
