// y = x tanh(log(1 + e^x)). Misra, 2019.
#pragma once

#include <cmath>

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Mish {
  static constexpr char kLayerType[] = "Mish";

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE static float Value(float x) { return x * Gate(x); }
  HOST_DEVICE static float Derivative(float x) { return Gate(x) + x * (1 - Gate(x) * Gate(x)) * Logistic(x); }

  // With n = e^x (e^x + 2), the tanh is n / (n + 2): one exponential in place of three. From x = 20 on it is 1.
  HOST_DEVICE static float Gate(float x) {
    const float e = expf(Min(x, 20.F));
    return e * (e + 2) / (e * (e + 2) + 2);
  }
};

}  // namespace framework::activations
