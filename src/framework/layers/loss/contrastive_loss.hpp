// The formula of ContrastiveLoss for LossSum, and the kernel that measures the distance within each pair.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// Runs over Lines, one for each pair of vectors.
struct SquaredDistances {
  const float* a;
  const float* b;
  float* squared_distances;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float difference = a[line.At(k)] - b[line.At(k)];
      sum += difference * difference;
    }
    sum = team.Sum(sum);
    if (team.rank() == 0) squared_distances[line.index] = sum;
  }
};

// A pair at distance d has the term d^2 / 2 if it is similar, and otherwise max(margin - d, 0)^2 / 2.
struct Contrastive {
  const float* a;
  const float* b;
  std::int64_t width;
  const float* squared_distances;
  ClassLabels similar;
  float margin;
  bool legacy;  // Whether a dissimilar pair has the term max(margin - d^2, 0) / 2 instead.

  HOST_DEVICE float Violation(std::int64_t pair) const {
    return Max(margin - (legacy ? squared_distances[pair] : sqrtf(squared_distances[pair])), 0.F);
  }
  HOST_DEVICE Term At(std::int64_t pair) const {
    if (similar.At(pair) != 0) return {squared_distances[pair] / 2};
    const float violation = Violation(pair);
    return {(legacy ? violation : violation * violation) / 2};
  }
  HOST_DEVICE float Derivative(std::int64_t i) const {
    const std::int64_t pair = i / width;
    const float difference = a[i] - b[i];
    if (similar.At(pair) != 0) return difference;
    const float violation = Violation(pair);
    // Two equal points have no direction in which to move apart.
    if (violation == 0 || squared_distances[pair] == 0) return 0;
    return legacy ? -difference : -violation * difference / sqrtf(squared_distances[pair]);
  }
};

}  // namespace framework
