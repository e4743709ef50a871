// The formula of HingeLoss, for LossSum.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// How far the label's score is below 1, or another's above -1.
struct Hinge : LabelledRows {
  bool squared;

  HOST_DEVICE float Sign(std::int64_t i) const { return IsLabel(i) ? -1 : 1; }
  HOST_DEVICE Term At(std::int64_t i) const {
    const float miss = Max(1 + Sign(i) * x[i], 0.F);
    return {squared ? miss * miss : miss};
  }
  HOST_DEVICE float Slope(std::int64_t i) const {
    const float sign = Sign(i);
    const float miss = 1 + sign * x[i];
    return miss > 0 ? sign * (squared ? 2 * miss : 1) : 0;
  }
};

}  // namespace framework
