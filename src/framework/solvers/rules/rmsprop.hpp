// Steps shrink with a running mean of the squared gradients. Tieleman and Hinton, 2012.
#pragma once

#include "framework/solvers/rules/adaptive.hpp"

namespace framework {

struct RmsProp {
  static constexpr int kHistories = 1;
  float decay;
  float delta;

  HOST_DEVICE float Step(float gradient, float learning_rate, float* history) const {
    return learning_rate * DivideByRoot(gradient, UpdateMean(history[0], decay, gradient * gradient), delta);
  }
};

}  // namespace framework
