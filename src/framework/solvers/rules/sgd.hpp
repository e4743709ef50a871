// Stochastic gradient descent with momentum. The rate is inside the history, unlike PyTorch's.
#pragma once

#include "framework/core/portable.hpp"

namespace framework {

struct Sgd {
  static constexpr int kHistories = 1;
  float momentum;

  HOST_DEVICE float Step(float gradient, float rate, float* history) const {
    return history[0] = momentum * history[0] + rate * gradient;
  }
};

}  // namespace framework
