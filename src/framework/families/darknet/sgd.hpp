// Stochastic gradient descent whose momentum leaves the rate out, as in Darknet and PyTorch. A change of rate then
// takes full effect at once.
#pragma once

#include "framework/core/portable.hpp"

namespace framework::darknet {

struct DarknetSgd {
  static constexpr int kHistories = 1;
  float momentum;

  HOST_DEVICE float Step(float gradient, float rate, float* history) const {
    history[0] = momentum * history[0] + gradient;
    return rate * history[0];
  }
};

}  // namespace framework::darknet
