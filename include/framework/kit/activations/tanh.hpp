// y = tanh(x).
#pragma once

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Tanh {
  static constexpr char kLayerType[] = "TanH";

  HOST_DEVICE static Reads backward_reads() { return Reads::kTop; }
  HOST_DEVICE static float Value(float x) { return HyperbolicTangent(x); }
  HOST_DEVICE static float Derivative(float y) { return 1 - y * y; }
};

}  // namespace framework::activations
