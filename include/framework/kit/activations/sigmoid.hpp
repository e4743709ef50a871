// y = 1 / (1 + e^-x).
#pragma once

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Sigmoid {
  static constexpr char kLayerType[] = "Sigmoid";

  HOST_DEVICE static Reads backward_reads() { return Reads::kTop; }
  HOST_DEVICE static float Value(float x) { return Logistic(x); }
  HOST_DEVICE static float Derivative(float y) { return y * (1 - y); }
};

}  // namespace framework::activations
