// The kernels of ROIAlign.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/layers/forks/roi_kernels.hpp"

namespace framework {

// A bin of Mask R-CNN is the mean of evenly spaced, linearly interpolated samples. That amounts to a weight for each
// cell, which Cover stores.
struct SampledBins {
  int sampling_ratio;
  bool aligned;

  HOST_DEVICE Range Cover(const RoiAxis& axis, std::int64_t box, int bin, float from, float to) const {
    float* weights = axis.WeightsOf(box, bin);
    for (int cell = 0; cell < axis.cells; ++cell) weights[cell] = 0;
    const float size = (aligned ? to - from : Max(to - from, 1.F)) / static_cast<float>(axis.bins);
    const float start = from - (aligned ? 0.5F : 0) + static_cast<float>(bin) * size;
    const float samples = sampling_ratio > 0 ? static_cast<float>(sampling_ratio) : ceilf(size);
    const auto cells = static_cast<float>(axis.cells);

    // A box may be far larger than the map. Its samples are then over half a cell apart, so few can fall on the map.
    float skipped = 0;
    float taken = Max(samples, 0.F);
    if (sampling_ratio <= 0 && size > 1) {
      skipped = Max(floorf((-1 - start) * (samples / size)) - 1, 0.F);
      taken = Min(Max(samples - skipped, 0.F), 2 * cells + 8);
    }
    Range covered{axis.cells, 0};
    for (int i = 0; i < static_cast<int>(taken); ++i) {
      const float at = start + (skipped + static_cast<float>(i) + 0.5F) * size / samples;
      if (at < -1 || at > cells) continue;
      const float inside = Min(Max(at, 0.F), cells - 1);
      const int low = static_cast<int>(inside);
      const int high = Min(low + 1, axis.cells - 1);
      const float fraction = inside - static_cast<float>(low);
      weights[low] += (1 - fraction) / samples;
      weights[high] += fraction / samples;
      covered = {Min(covered.begin, low), Max(covered.end, high + 1)};
    }
    return covered;
  }
};

template <int N, class T>
HOST_DEVICE void AddWeighted(Lanes<N>& sum, float weight, const T* values) {
  if (weight == 0) return;
  const auto value = Load<N>(values);
  UNROLL
  for (int j = 0; j < N; ++j) sum[j] += weight * value[j];
}

// Runs over the top's Images.
template <class T>
struct RoiMean {
  RoiGeometry geometry;
  const T* x;
  T* y;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const float* down = geometry.rows.WeightsOf(p.image, p.row);
    const float* across = geometry.columns.WeightsOf(p.image, p.column);
    Lanes<N> sum{};
    geometry.ForEachCell(
        p, [&](std::int64_t at, int row, int column) { AddWeighted(sum, down[row] * across[column], x + at); });
    Store(y + i, sum);
  }
};

// Runs over the bottom's Images.
template <class T>
struct RoiMeanGradient {
  RoiGeometry geometry;
  const T* dy;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    Lanes<N> sum{};
    geometry.ForEachBin(p, [&](std::int64_t at, int box, int row, int column) {
      AddWeighted(sum, geometry.rows.WeightsOf(box, row)[p.row] * geometry.columns.WeightsOf(box, column)[p.column],
                  dy + at);
    });
    Store(dx + i, sum);
  }
};

}  // namespace framework
