// The kernels of Tile.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework {

// Runs over Indices, one for each element of y. Each run of `block` elements of x appears `tiles` times in a row in y.
template <class T>
struct RepeatBlocks {
  std::int64_t block;
  std::int64_t tiles;
  const T* x;
  T* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t outer = i;
    const std::int64_t offset = TakeCoordinate(outer, block);
    TakeCoordinate(outer, tiles);
    y[i] = x[outer * block + offset];
  }
};

// Runs over Indices, one for each element of dx, and sums the gradients of that element's copies.
template <class T>
struct AddRepeats {
  std::int64_t block;
  std::int64_t tiles;
  const T* dy;
  T* dx;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t outer = i;
    const std::int64_t offset = TakeCoordinate(outer, block);
    float sum = 0;
    for (std::int64_t tile = 0; tile < tiles; ++tile) sum += LoadOne(dy + (outer * tiles + tile) * block + offset);
    StoreOne(dx + i, sum);
  }
};

}  // namespace framework
