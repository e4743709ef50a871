// The formula of SigmoidCrossEntropyLoss, for LossSum.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/math.hpp"
#include "framework/layers/loss/labels.hpp"
#include "framework/layers/loss/loss_functions.hpp"

namespace framework {

// Supplies Total with the targets of each item, and turns their counts into the weights of its zeros and its ones.
struct BalanceTargets {
  const float* target;
  float balance;
  float* weights;  // Items x 2.

  HOST_DEVICE Term At(std::int64_t i) const { return {target[i] == 0 ? 1.F : 0.F, target[i] == 1 ? 1.F : 0.F}; }
  HOST_DEVICE void Finish(std::int64_t item, double zeros, double ones) const {
    const double both = Max(zeros + ones, 1.0);
    weights[2 * item] = static_cast<float>(balance * ones / both);
    weights[2 * item + 1] = static_cast<float>(zeros / both);
  }
};

struct SigmoidCrossEntropy {
  const float* x;
  const float* target;
  IgnoredLabel ignored;
  const float* weights;  // Those of BalanceTargets, or null.
  std::int64_t item_size;

  HOST_DEVICE float Weight(std::int64_t i) const {
    if (weights == nullptr) return 1;
    const float value = target[i];
    TakeCoordinate(i, item_size);
    return value == 0 ? weights[2 * i] : value == 1 ? weights[2 * i + 1] : 0;
  }
  HOST_DEVICE Term At(std::int64_t i) const {
    if (ignored.Matches(target[i])) return {};
    return {Weight(i) * LogisticLoss(x[i], target[i]), 1};
  }
  HOST_DEVICE float Derivative(std::int64_t i) const {
    return ignored.Matches(target[i]) ? 0 : Weight(i) * (Logistic(x[i]) - target[i]);
  }
};

}  // namespace framework
