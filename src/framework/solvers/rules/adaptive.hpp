// What the rules that scale each weight's step by its past gradients share.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"

namespace framework {

// Moves a running mean towards `value`, and returns it.
HOST_DEVICE float UpdateMean(float& mean, float decay, float value) {
  return mean = decay * mean + (1 - decay) * value;
}

// Returns value / (sqrt(squares) + delta). A weight that has never had a gradient stays where it is, even with a delta
// of 0.
HOST_DEVICE float DivideByRoot(float value, float squares, float delta) {
  const float divisor = sqrtf(squares) + delta;
  return divisor == 0 ? 0 : value / divisor;
}

}  // namespace framework
