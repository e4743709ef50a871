// The kernels of ROIPooling.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/layers/forks/roi_kernels.hpp"

namespace framework {

// The bins of Fast R-CNN consist of whole cells. Every step is rounded to fp32, as in the original.
struct RoundedBins {
  HOST_DEVICE static Range Cover(const RoiAxis& axis, std::int64_t /*box*/, int bin, float from, float to) {
    const float low = roundf(from);
    const float step = Max(roundf(to) - low + 1, 1.F) / static_cast<float>(axis.bins);
    const auto cut = [&](float offset) {
      return static_cast<int>(Min(Max(low + offset, 0.F), static_cast<float>(axis.cells)));
    };
    return {cut(floorf(static_cast<float>(bin) * step)), cut(ceilf(static_cast<float>(bin + 1) * step))};
  }
};

// Runs over the top's Images. The first maximum in row order wins, NaN beats everything, and an empty bin gives 0.
template <class T>
struct RoiMax {
  RoiGeometry geometry;
  const T* x;
  T* y;
  std::int32_t* chosen;  // row * width + column of each maximum, or -1 for an empty bin.

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    Lanes<N> best{};
    Pack<std::int32_t, N> cells;
    UNROLL
    for (int j = 0; j < N; ++j) cells.element[j] = -1;
    geometry.ForEachCell(p, [&](std::int64_t at, int row, int column) {
      const auto value = Load<N>(x + at);
      UNROLL
      for (int j = 0; j < N; ++j) {
        const bool wins = cells.element[j] < 0 || value[j] > best[j] || std::isnan(value[j]);
        best[j] = wins ? value[j] : best[j];
        cells.element[j] = wins ? row * geometry.columns.cells + column : cells.element[j];
      }
    });
    Store(y + i, best);
    Store(chosen + i, cells);
  }
};

// Runs over the bottom's Images.
template <class T>
struct RoiMaxGradient {
  RoiGeometry geometry;
  const T* dy;
  const std::int32_t* chosen;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const int here = p.row * geometry.columns.cells + p.column;
    Lanes<N> sum{};
    geometry.ForEachBin(p, [&](std::int64_t at, int /*box*/, int /*row*/, int /*column*/) {
      const auto gradient = Load<N>(dy + at);
      const auto cells = Load<N>(chosen + at);
      UNROLL
      for (int j = 0; j < N; ++j) sum[j] += cells[j] == here ? gradient[j] : 0;
    });
    Store(dx + i, sum);
  }
};

}  // namespace framework
