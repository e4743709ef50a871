// The kernels of MakeLoss.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"

namespace framework::mxnet {

// Supplies each element to Total, and counts the valid ones.
struct MakeLossTerms {
  const float* x;
  float valid_threshold;
  float fixed_divisor;  // With 0, the valid elements are the divisor.
  float* loss;
  float* divisor;

  HOST_DEVICE Term At(std::int64_t i) const { return {x[i], x[i] > valid_threshold ? 1.F : 0.F}; }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double valid) const {
    *divisor = fixed_divisor > 0 ? fixed_divisor : Max(static_cast<float>(valid), 1.F);
    *loss = static_cast<float>(sum / *divisor);
  }
};

// Runs over Elements.
struct MakeLossGradient {
  const float* loss_weight;
  const float* divisor;
  float* dx;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const float gradient = *loss_weight / *divisor;
    Store(dx + i, MakeLanes<N>([&](int /*lane*/) { return gradient; }));
  }
};

}  // namespace framework::mxnet
