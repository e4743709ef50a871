// The kernels of stochastic pooling (Zeiler and Fergus, 2013). Training samples one cell of each window, with a
// probability in proportion to its value, and testing takes the expected value of that sample. The kernels take plain
// fp32.
#pragma once

#include <cstdint>

#include "framework/compute/pooling_kernels.hpp"
#include "framework/kit/random.hpp"

namespace framework {

struct WindowSums {
  float values = 0;
  float squares = 0;

  HOST_DEVICE WindowSums(const PoolingGeometry& geometry, const Position& window, const float* x) {
    geometry.ForEachCell(window, [&](std::int64_t at, int /*row*/, int /*column*/) {
      values += x[at];
      squares += x[at] * x[at];
    });
  }

  HOST_DEVICE float Expectation() const { return values > 0 ? squares / values : 0; }
};

// Runs over Indices, one for each element of the top. ChosenCellGradient is its backward pass.
template <class Cell>
struct SampledPool {
  PoolingGeometry geometry;
  std::uint64_t seed;
  const std::int64_t* pass;
  const float* x;
  float* y;
  Cell* chosen;

  // Takes the first cell at which the running sum reaches the target, or the last if negative values prevent that.
  HOST_DEVICE void operator()(std::int64_t i) const {
    const Position p = geometry.top.PositionOf(i);
    const float target = (1 - Philox(seed, *pass, i).Uniform(0)) * WindowSums(geometry, p, x).values;
    float sum = 0;
    float value = 0;
    int cell = 0;
    bool found = false;
    geometry.ForEachCell(p, [&](std::int64_t at, int row, int column) {
      if (found) return;
      value = x[at];
      cell = geometry.CellInWindow(row, column, p.row, p.column);
      sum += value;
      found = sum >= target;
    });
    y[i] = value;
    chosen[i] = static_cast<Cell>(cell);
  }
};

// Runs over Indices, one for each element of the top.
struct ExpectedPool {
  PoolingGeometry geometry;
  const float* x;
  float* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    y[i] = WindowSums(geometry, geometry.top.PositionOf(i), x).Expectation();
  }
};

// Runs over Indices, one for each element of the bottom.
struct ExpectedPoolGradient {
  PoolingGeometry geometry;
  const float* x;
  const float* dy;
  float* dx;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Position p = geometry.bottom.PositionOf(i);
    float sum = 0;
    geometry.ForEachWindow(p, [&](std::int64_t at, int row, int column) {
      const WindowSums sums(geometry, {p.image, p.channel, row, column}, x);
      if (sums.values > 0) sum += dy[at] * (2 * x[i] - sums.Expectation()) / sums.values;
    });
    dx[i] = sum;
  }
};

}  // namespace framework
