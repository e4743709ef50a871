// The formula of SmoothL1Loss, for LossSum.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/loss_functions.hpp"

namespace framework {

// Each element has the term outside SmoothL1(sigma^2 d) / sigma^2, with d = inside (x - target). A null array of
// weights stands for ones.
struct SmoothL1Error {
  const float* x;
  const float* target;
  const float* inside;
  const float* outside;
  float sigma_squared;

  HOST_DEVICE static float Weight(const float* weights, std::int64_t i) { return weights != nullptr ? weights[i] : 1; }
  HOST_DEVICE float ScaledDifference(std::int64_t i) const {
    return sigma_squared * Weight(inside, i) * (x[i] - target[i]);
  }
  HOST_DEVICE Term At(std::int64_t i) const {
    return {Weight(outside, i) * SmoothL1(ScaledDifference(i)) / sigma_squared};
  }
  HOST_DEVICE float Derivative(std::int64_t i) const {
    return Weight(outside, i) * Weight(inside, i) * SmoothL1Derivative(ScaledDifference(i));
  }
};

// Runs over Indices, one for each position of each item, and sums its terms over the channels.
struct SmoothL1ByPosition {
  SmoothL1Error formula;
  Lines lines;
  float* losses;

  HOST_DEVICE void operator()(std::int64_t position) const {
    const Line line = lines.LineAt(position);
    float sum = 0;
    for (std::int64_t k = 0; k < line.length; ++k) sum += formula.At(line.At(k)).first;
    losses[position] = sum;
  }
};

}  // namespace framework
