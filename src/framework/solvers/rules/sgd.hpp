// Stochastic gradient descent with momentum. The learning rate is inside the history, unlike PyTorch's.
#pragma once

#include "framework/kit/portable.hpp"

namespace framework {

struct Sgd {
  static constexpr int kHistories = 1;
  float momentum;

  HOST_DEVICE float Step(float gradient, float learning_rate, float* history) const {
    return history[0] = momentum * history[0] + learning_rate * gradient;
  }
};

}  // namespace framework
