// Those of Darknet's activations that no other layer computes.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::darknet {

struct RareFunction {
  // These have the order of the schema's enum.
  enum class Kind : std::uint8_t { kRamp, kSelu, kGelu, kHardMish, kLoggy, kLhtan, kPlse, kStair };

  Kind kind;

  static RareFunction From(const auto& layer) {
    return {static_cast<Kind>(layer.param().darknet_activation_param().function())};
  }

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return TangentAt(x).value; }
  HOST_DEVICE float Derivative(float x) const { return TangentAt(x).derivative; }

  struct Tangent {
    float value;
    float derivative;
  };

  HOST_DEVICE Tangent TangentAt(float x) const {
    switch (kind) {
      case Kind::kRamp:
        return Linear(x, x > 0 ? 1.1F : 0.1F);
      case Kind::kSelu:
        return Selu(x);
      case Kind::kGelu:
        return Gelu(x);
      case Kind::kHardMish:
        return x > 0 ? Tangent{x, 1} : x <= -2 ? Tangent{0, 0} : Tangent{x + x * x / 2, 1 + x};
      case Kind::kLoggy:
        return {tanhf(x / 2), 2 * Logistic(x) * Logistic(-x)};
      case Kind::kLhtan:
        return Saturating(x, 1, 0.001F);
      case Kind::kPlse:
        return Saturating(0.5F + x / 8, 1.F / 8, 0.08F);
      case Kind::kStair:
        break;
    }
    const float step = floorf(x / 2);
    const float rise = x - 2 * step - 1;
    return rise < 0 ? Tangent{step, 0} : Tangent{step + rise, 1};
  }

  HOST_DEVICE static Tangent Linear(float x, float slope) { return {slope * x, slope}; }

  HOST_DEVICE static Tangent Selu(float x) {
    constexpr float kScale = 1.0507F;
    constexpr float kAlpha = 1.6732F;
    return x >= 0 ? Linear(x, kScale) : Tangent{kScale * kAlpha * expm1f(x), kScale * kAlpha * expf(x)};
  }

  HOST_DEVICE static Tangent Gelu(float x) {
    constexpr float kLinear = 0.797885F;
    constexpr float kCubic = 0.035677F;
    const float t = tanhf(x * (kLinear + kCubic * x * x));
    return {x * (1 + t) / 2, (1 + t + x * (1 - t * t) * (kLinear + 3 * kCubic * x * x)) / 2};
  }

  // Passes on `y`, whose derivative is `slope`, between 0 and 1. Beyond those it keeps only the share `leak`.
  HOST_DEVICE static Tangent Saturating(float y, float slope, float leak) {
    const float inside = Min(Max(y, 0.F), 1.F);
    return {inside + leak * (y - inside), y == inside ? slope : leak * slope};
  }
};

}  // namespace framework::darknet
