// SGD that looks one step of momentum ahead. Sutskever et al., 2013.
#pragma once

#include "framework/kit/portable.hpp"

namespace framework {

struct Nesterov {
  static constexpr int kHistories = 1;
  float momentum;

  HOST_DEVICE float Step(float gradient, float learning_rate, float* history) const {
    const float before = history[0];
    history[0] = momentum * before + learning_rate * gradient;
    return (1 + momentum) * history[0] - momentum * before;
  }
};

}  // namespace framework
