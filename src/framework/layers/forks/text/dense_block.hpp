// The kernels of DenseBlock. Both run over Indices, one for each element that they write.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework {

// Copies or adds the first `run` elements of each item of one array to those of another.
struct CopyRuns {
  const float* from;
  std::int64_t from_item;  // These two are the sizes of an item.
  float* to;
  std::int64_t to_item;
  std::int64_t run;
  bool adds;

  HOST_DEVICE void operator()(std::int64_t item) const {
    const std::int64_t k = TakeCoordinate(item, run);
    float& out = to[item * to_item + k];
    out = from[item * from_item + k] + (adds ? out : 0);
  }
};

// Copies or adds filters, each turned by 180 degrees.
struct TurnFilters {
  const float* from;
  float* to;
  std::int64_t area;
  bool adds;

  HOST_DEVICE void operator()(std::int64_t i) const {
    to[i] = from[i + area - 1 - 2 * (i % area)] + (adds ? to[i] : 0);
  }
};

}  // namespace framework
