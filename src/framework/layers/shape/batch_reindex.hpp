// The kernels of BatchReindex, apart from GatherRows, which it shares with Filter.
#pragma once

#include <cstdint>

#include "framework/kit/status.hpp"

namespace framework {

// Runs over Indices, and converts each index to a row number, or to -1 if it is out of range.
struct CheckRowIndices {
  const float* indices;
  IndexGuard guard;
  std::int64_t* rows;

  HOST_DEVICE void operator()(std::int64_t i) const { rows[i] = guard.Admit(indices[i], i); }
};

// Runs over Indices, one for each column, and adds row r of `in` to row rows[r] of `out`. One thread owns a column, so
// the sums need no atomics and have the same order on every run.
struct ScatterRows {
  const std::int64_t* rows;
  std::int64_t num_rows;
  std::int64_t width;
  const float* in;
  float* out;

  HOST_DEVICE void operator()(std::int64_t column) const {
    for (std::int64_t row = 0; row < num_rows; ++row) {
      if (rows[row] >= 0) out[rows[row] * width + column] += in[row * width + column];
    }
  }
};

}  // namespace framework
