// Stochastic gradient descent whose momentum leaves the learning rate out, as in Darknet and PyTorch. A change of
// learning rate then takes full effect at once.
#pragma once

#include "framework/kit/portable.hpp"

namespace framework::darknet {

struct Sgd {
  static constexpr int kHistories = 1;
  float momentum;

  HOST_DEVICE float Step(float gradient, float learning_rate, float* history) const {
    history[0] = momentum * history[0] + gradient;
    return learning_rate * history[0];
  }
};

}  // namespace framework::darknet
