// The kernels of Tile.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework {

// For each element of y, which has each `block` of x `tiles` times in a row.
template <class T>
struct RepeatBlocks {
  std::int64_t block;
  std::int64_t tiles;
  const T* x;
  T* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t outer = i;
    const std::int64_t place = TakeCoordinate(outer, block);
    TakeCoordinate(outer, tiles);
    y[i] = x[outer * block + place];
  }
};

// For each element of dx.
template <class T>
struct AddRepeats {
  std::int64_t block;
  std::int64_t tiles;
  const T* dy;
  T* dx;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t outer = i;
    const std::int64_t place = TakeCoordinate(outer, block);
    float sum = 0;
    for (std::int64_t tile = 0; tile < tiles; ++tile) sum += LoadOne(dy + (outer * tiles + tile) * block + place);
    StoreOne(dx + i, sum);
  }
};

}  // namespace framework
