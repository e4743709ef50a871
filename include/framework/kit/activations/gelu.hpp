// y = x P(X < x), for a standard normal X. Hendrycks and Gimpel, 2016.
#pragma once

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Gelu {
  static constexpr char kLayerType[] = "GELU";

  bool approximate;

  static Gelu From(const auto& layer) { return {layer.param().gelu_param().approximate()}; }

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return x * (approximate ? TanhGate(x) : NormalCdf(x)); }
  HOST_DEVICE float Derivative(float x) const {
    if (!approximate) return NormalCdf(x) + x * NormalDensity(x);
    const float gate = TanhGate(x);
    return gate + x * (gate * (1 - gate)) * (kLinear + 3 * kCubic * x * x);
  }

 private:
  // (1 + tanh z) / 2 is the logistic function of 2 z, and z is sqrt(2 / pi) (x + 0.044715 x^3).
  static constexpr float kLinear = 1.5957691216F;
  static constexpr float kCubic = kLinear * 0.044715F;
  HOST_DEVICE static float TanhGate(float x) { return Logistic(x * (kLinear + kCubic * x * x)); }

  HOST_DEVICE static float NormalDensity(float x) { return 0.3989422804F * Exponential(-0.5F * x * x); }
  // Abramowitz and Stegun's formula 26.2.17 is within 7.5e-8, and unlike erf it has no branch.
  HOST_DEVICE static float NormalCdf(float x) {
    const float t = Reciprocal(1 + 0.2316419F * fabsf(x));
    const float series =
        0.31938153F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F)));
    const float tail = NormalDensity(x) * t * series;
    return x < 0 ? tail : 1 - tail;
  }
};

}  // namespace framework::activations
