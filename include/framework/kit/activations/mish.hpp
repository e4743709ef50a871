// y = x tanh(log(1 + e^x)). Misra, 2019.
#pragma once

#include <cmath>

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Mish {
  static constexpr char kLayerType[] = "Mish";
  static constexpr bool kIsCommon = true;
  static constexpr float kLinearFrom = 20;  // From here on the tanh rounds to 1.

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }

  // With n = e^x (e^x + 2), the tanh is n / (n + 2), so one exponential does the work of three.
  HOST_DEVICE static float Value(float x) {
    const float e = Exponential(Min(x, kLinearFrom));
    return x * (e * (e + 2) * Reciprocal(e * (e + 2) + 2));
  }
  HOST_DEVICE static float Derivative(float x) {
    x = Min(x, kLinearFrom);
    const float e = Exponential(x);
    const float reciprocal = Reciprocal(e * (e + 2) + 2);
    return e * reciprocal * (e + 2 + 4 * x * (e + 1) * reciprocal);
  }
};

}  // namespace framework::activations
