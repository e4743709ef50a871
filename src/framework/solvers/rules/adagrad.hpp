// Steps shrink with the sum of all past squared gradients. Duchi et al., 2011.
#pragma once

#include "framework/solvers/rules/adaptive.hpp"

namespace framework {

struct AdaGrad {
  static constexpr int kHistories = 1;
  float delta;

  HOST_DEVICE float Step(float gradient, float learning_rate, float* history) const {
    history[0] += gradient * gradient;
    return learning_rate * DivideByRoot(gradient, history[0], delta);
  }
};

}  // namespace framework
