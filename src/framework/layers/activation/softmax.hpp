// The kernels of Softmax. The losses that include a softmax use them too.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// Runs over Lines. `y` may be the same array as `x`.
struct Softmax {
  const float* x;
  float* y;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float largest = -INFINITY;  // The maximum is subtracted, so that no exponential overflows.
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) largest = Max(largest, x[line.At(k)]);
    largest = team.Max(largest);
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      sum += y[line.At(k)] = expf(x[line.At(k)] - largest);
    }
    sum = team.Sum(sum);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) y[line.At(k)] /= sum;
  }
};

// Runs over Lines, and computes dx = y (dy - sum(dy y)).
struct SoftmaxGradient {
  const float* y;
  const float* dy;
  float* dx;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float dot = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) dot += dy[line.At(k)] * y[line.At(k)];
    dot = team.Sum(dot);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      dx[line.At(k)] = y[line.At(k)] * (dy[line.At(k)] - dot);
    }
  }
};

}  // namespace framework
