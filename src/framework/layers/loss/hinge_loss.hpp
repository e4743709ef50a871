// The formula of HingeLoss, for LossSum.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// A term measures how far the label's score is below 1, or how far another class's score is above -1.
struct Hinge : LabelledRows {
  bool squared;

  HOST_DEVICE float Sign(std::int64_t i) const { return IsLabel(i) ? -1 : 1; }
  HOST_DEVICE Term At(std::int64_t i) const {
    const float violation = Max(1 + Sign(i) * x[i], 0.F);
    return {squared ? violation * violation : violation};
  }
  HOST_DEVICE float Derivative(std::int64_t i) const {
    const float sign = Sign(i);
    const float violation = 1 + sign * x[i];
    return violation > 0 ? sign * (squared ? 2 * violation : 1) : 0;
  }
};

}  // namespace framework
