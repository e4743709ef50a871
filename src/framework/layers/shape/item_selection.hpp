// What BatchReindex and Filter share. Both build a new batch from selected items of another, and treat each item as a
// row of a matrix.
#pragma once

#include <algorithm>
#include <cstdint>

#include "framework/kit/array.hpp"
#include "framework/kit/lanes.hpp"
#include "framework/shape.hpp"

namespace framework {

// Returns `shape` with `items` as the size of its first axis.
inline Shape WithItems(Shape shape, std::int64_t items) {
  shape[0] = items;
  return shape;
}

// Resizes a list of row numbers and fills it with -1. Stale rows could lead a backward pass out of bounds.
inline void ResetRows(Array<std::int64_t>& rows, std::int64_t size) {
  rows.Resize(size);
  std::fill_n(rows.Overwrite(Device::kCpu), size, -1);
}

// Runs over Indices, one for each element of `out`. Row r of `out` is row rows[r] of `in`, or zeros if that is -1.
struct GatherRows {
  const std::int64_t* rows;
  std::int64_t width;
  const float* in;
  float* out;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t row = i;
    const std::int64_t column = TakeCoordinate(row, width);
    out[i] = rows[row] < 0 ? 0 : in[rows[row] * width + column];
  }
};

}  // namespace framework
