// The formula of SigmoidCrossEntropyLoss, for LossSum.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/math.hpp"
#include "framework/layers/loss/labels.hpp"
#include "framework/layers/loss/loss_functions.hpp"

namespace framework {

struct SigmoidCrossEntropy {
  const float* x;
  const float* target;
  IgnoredLabel ignored;

  HOST_DEVICE Term At(std::int64_t i) const {
    if (ignored.Matches(target[i])) return {};
    return {LogisticLoss(x[i], target[i]), 1};
  }
  HOST_DEVICE float Derivative(std::int64_t i) const {
    return ignored.Matches(target[i]) ? 0 : Logistic(x[i]) - target[i];
  }
};

}  // namespace framework
