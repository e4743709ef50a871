// The running mean of the gradients over the root of that of their squares. Kingma and Ba, 2015.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/solvers/rules/adaptive.hpp"

namespace framework {

struct Adam {
  static constexpr int kHistories = 2;
  float beta1;
  float beta2;
  float delta;

  HOST_DEVICE float Step(float gradient, float learning_rate, float* history) const {
    return learning_rate * DivideByRoot(UpdateMean(history[0], beta1, gradient),
                                        UpdateMean(history[1], beta2, gradient * gradient), delta);
  }

  // Returns the bias correction: the factor on the learning rate that makes up for both means starting at 0.
  double Correction(std::int64_t iteration) const {
    const auto t = static_cast<double>(iteration + 1);
    return std::sqrt(1 - std::pow(beta2, t)) / (1 - std::pow(beta1, t));
  }
};

}  // namespace framework
