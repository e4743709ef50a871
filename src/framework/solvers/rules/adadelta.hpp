// Scales the gradient by the size of recent steps over the size of recent gradients. Zeiler, 2012.
#pragma once

#include <cmath>

#include "framework/solvers/rules/adaptive.hpp"

namespace framework {

struct AdaDelta {
  static constexpr int kHistories = 2;
  float decay;
  float delta;

  HOST_DEVICE float Step(float gradient, float learning_rate, float* history) const {
    const float gradients = UpdateMean(history[0], decay, gradient * gradient);
    const float step = gradient * sqrtf((history[1] + delta) / (gradients + delta));
    UpdateMean(history[1], decay, step * step);
    return learning_rate * step;
  }
};

}  // namespace framework
