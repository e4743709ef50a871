// The kernels of DarknetLoss.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"

namespace framework::darknet {

struct Residuals {
  enum class Type : std::uint8_t {
    kCrossEntropy,
    kSse,
    kMasked,
    kSmooth
  };  // These have the order of the schema's enum.
  static constexpr float kMaskedTarget = -1234;

  Type type;
  const float* predictions;
  const float* targets;

  HOST_DEVICE float GradientAt(std::int64_t i) const {
    if (type == Type::kMasked && targets[i] == kMaskedTarget) return 0;
    const float residual = predictions[i] - targets[i];
    return type == Type::kSmooth && fabsf(residual) > 1 ? copysignf(1, residual) : residual;
  }

  HOST_DEVICE float LossAt(std::int64_t i) const {
    // A probability of 0 counts as the least positive number, but one that is NaN stays so.
    if (type == Type::kCrossEntropy) return targets[i] == 0 ? 0 : -logf(predictions[i] + FLT_MIN);
    const float size = fabsf(predictions[i] - targets[i]);
    return type == Type::kSmooth && size > 1 ? 2 * size - 1 : GradientAt(i) * GradientAt(i);
  }
};

// Supplies a term for each element to Total.
struct ResidualLossTerms {
  Residuals residuals;
  float weight;
  float* loss;

  HOST_DEVICE Term At(std::int64_t i) const { return {residuals.LossAt(i)}; }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double /*unused*/) const {
    *loss = weight * static_cast<float>(sum);
  }
};

// Runs over Indices.
struct ResidualGradient {
  Residuals residuals;
  float scale;
  const float* loss_weight;
  float* gradient;

  HOST_DEVICE void operator()(std::int64_t i) const { gradient[i] = scale * *loss_weight * residuals.GradientAt(i); }
};

}  // namespace framework::darknet
