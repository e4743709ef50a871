// The formula of SmoothL1Loss, for LossSum.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/loss_functions.hpp"

namespace framework {

// outside SmoothL1(sigma^2 d) / sigma^2, with d = inside (x - target). Weights that are null are 1.
struct SmoothError {
  const float* x;
  const float* target;
  const float* inside;
  const float* outside;
  float sigma_squared;

  HOST_DEVICE static float Weight(const float* weights, std::int64_t i) { return weights != nullptr ? weights[i] : 1; }
  HOST_DEVICE float Stretched(std::int64_t i) const { return sigma_squared * Weight(inside, i) * (x[i] - target[i]); }
  HOST_DEVICE Term At(std::int64_t i) const { return {Weight(outside, i) * SmoothL1(Stretched(i)) / sigma_squared}; }
  HOST_DEVICE float Slope(std::int64_t i) const {
    return Weight(outside, i) * Weight(inside, i) * SmoothL1Slope(Stretched(i));
  }
};

}  // namespace framework
