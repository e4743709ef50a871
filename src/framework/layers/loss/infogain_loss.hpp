// The formula of InfogainLoss for LossSum, and the kernel that sums the rows of its matrix.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"
#include "framework/layers/loss/loss_functions.hpp"

namespace framework {

// Each element has the term -gain[label, k] log p[k], where k is its class and p is the softmax of the bottom.
struct Infogain {
  Extent extent;
  const float* probability;
  ClassLabels labels;
  const float* gain;
  const float* row_sums;  // The sum of each row of `gain`. Only Derivative needs these.

  struct Coordinates {
    std::int64_t label;
    std::int64_t column;
  };

  HOST_DEVICE Coordinates CoordinatesOf(std::int64_t element) const {
    const std::int64_t inner = TakeCoordinate(element, extent.inner);
    const std::int64_t column = TakeCoordinate(element, extent.channels);
    return {labels.At(element * extent.inner + inner), column};
  }
  HOST_DEVICE Term At(std::int64_t i) const {
    const auto [label, column] = CoordinatesOf(i);
    if (label < 0) return {};
    return {-gain[label * extent.channels + column] * logf(ClampProbability(probability[i])), column == 0 ? 1.F : 0.F};
  }
  HOST_DEVICE float Derivative(std::int64_t i) const {
    const auto [label, column] = CoordinatesOf(i);
    return label < 0 ? 0 : row_sums[label] * probability[i] - gain[label * extent.channels + column];
  }
};

// Runs over Lines, and sums each line.
struct LineSums {
  const float* x;
  float* sums;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) sum += x[line.At(k)];
    sum = team.Sum(sum);
    if (team.rank() == 0) sums[line.index] = sum;
  }
};

}  // namespace framework
