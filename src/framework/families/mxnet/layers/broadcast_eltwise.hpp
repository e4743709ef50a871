// The kernels of BroadcastEltwise.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework::mxnet {

// Some axes of the top, and the step that each takes in some arrays. An array that is stretched along an axis has 0.
struct BroadcastAxes {
  static constexpr int kMost = 8;

  struct Offsets {
    std::int64_t first = 0;
    std::int64_t second = 0;
  };

  int count = 0;
  std::int64_t size[kMost] = {};
  Offsets step[kMost] = {};

  HOST_DEVICE Offsets At(std::int64_t index) const {
    Offsets offsets;
    for (int axis = count - 1; axis >= 0; --axis) {
      const std::int64_t coordinate = TakeCoordinate(index, size[axis]);
      offsets.first += coordinate * step[axis].first;
      offsets.second += coordinate * step[axis].second;
    }
    return offsets;
  }
};

// Runs over Indices, one for each element of the top. The offsets are those of a and b.
struct CombineStretched {
  BroadcastAxes axes;
  bool multiplies;
  const float* a;
  const float* b;
  float* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const BroadcastAxes::Offsets at = axes.At(i);
    y[i] = multiplies ? a[at.first] * b[at.second] : a[at.first] + b[at.second];
  }
};

// Runs over Lines: one for each element of a bottom, along all that it is stretched to. The offsets are those of the
// top and of the other bottom.
struct SumOverStretchedAxes {
  BroadcastAxes own;
  BroadcastAxes stretched;
  const float* dy;
  const float* factor;  // This is the other bottom in a product, and null in a sum.
  float* dx;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const BroadcastAxes::Offsets start = own.At(line.index);
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const BroadcastAxes::Offsets at = stretched.At(k);
      sum += dy[start.first + at.first] * (factor != nullptr ? factor[start.second + at.second] : 1);
    }
    sum = team.Sum(sum);
    if (team.rank() == 0) dx[line.index] = sum;
  }
};

}  // namespace framework::mxnet
