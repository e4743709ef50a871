// The kernels of ChannelNorm. Both run over Lines, one for each position.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

struct NormOfChannels {
  const float* x;
  float* y;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float squares = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) squares += x[line.At(k)] * x[line.At(k)];
    squares = team.Sum(squares);
    if (team.rank() == 0) y[line.index] = sqrtf(squares);
  }
};

struct NormOfChannelsGradient {
  const float* x;
  const float* y;
  const float* dy;
  float* dx;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const float factor = dy[line.index] / (y[line.index] + 1e-9F);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) dx[line.At(k)] = factor * x[line.At(k)];
  }
};

}  // namespace framework
