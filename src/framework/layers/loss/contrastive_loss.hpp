// The formula of ContrastiveLoss for LossSum, and the kernel that measures the distance within each pair.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// Over Lines.
struct SquaredDistances {
  const float* a;
  const float* b;
  float* squares;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float difference = a[line.At(k)] - b[line.At(k)];
      sum += difference * difference;
    }
    sum = team.Sum(sum);
    if (team.rank() == 0) squares[line.index] = sum;
  }
};

// A term for each pair, at distance d: d^2 / 2 if it is alike, else max(margin - d, 0)^2 / 2. Hadsell et al., 2006.
struct Contrastive {
  const float* a;
  const float* b;
  std::int64_t width;
  const float* squares;
  ClassLabels alike;
  float margin;
  bool legacy;  // An unlike pair costs max(margin - d^2, 0) / 2.

  HOST_DEVICE float Shortfall(std::int64_t pair) const {
    return Max(margin - (legacy ? squares[pair] : sqrtf(squares[pair])), 0.F);
  }
  HOST_DEVICE Term At(std::int64_t pair) const {
    if (alike.At(pair) != 0) return {squares[pair] / 2};
    const float shortfall = Shortfall(pair);
    return {(legacy ? shortfall : shortfall * shortfall) / 2};
  }
  HOST_DEVICE float Slope(std::int64_t i) const {
    const std::int64_t pair = i / width;
    const float difference = a[i] - b[i];
    if (alike.At(pair) != 0) return difference;
    const float shortfall = Shortfall(pair);
    if (shortfall == 0 || squares[pair] == 0) return 0;  // Two equal points have no direction to part in.
    return legacy ? -difference : -shortfall * difference / sqrtf(squares[pair]);
  }
};

}  // namespace framework
