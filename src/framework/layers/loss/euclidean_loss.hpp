// The formula of EuclideanLoss, for LossSum.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"

namespace framework {

// Each element has the term (x - target)^2 / 2.
struct SquaredError {
  const float* x;
  const float* target;

  HOST_DEVICE Term At(std::int64_t i) const { return {Derivative(i) * Derivative(i) / 2}; }
  HOST_DEVICE float Derivative(std::int64_t i) const { return x[i] - target[i]; }
};

}  // namespace framework
