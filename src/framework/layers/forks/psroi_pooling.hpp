// The kernels of PSROIPooling.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/layers/forks/roi_kernels.hpp"

namespace framework {

// A bin of R-FCN has every cell that it touches.
struct TouchedBins {
  HOST_DEVICE static Range Cover(const RoiAxis& axis, std::int64_t /*box*/, int bin, float from, float to) {
    const float step = Max(to - from, 0.1F) / static_cast<float>(axis.bins);
    const auto cut = [&](float edge) { return static_cast<int>(Min(Max(edge, 0.F), static_cast<float>(axis.cells))); };
    return {cut(floorf(from + static_cast<float>(bin) * step)), cut(ceilf(from + static_cast<float>(bin + 1) * step))};
  }
};

HOST_DEVICE float CellsIn(const Range& rows, const Range& columns) {
  return static_cast<float>(Max((rows.end - rows.begin) * (columns.end - columns.begin), 1));
}

// Runs over Indices, one for each element of the top. Within a box, an element's index is that of its channel.
struct PositionSensitiveMean {
  RoiGeometry geometry;
  const float* x;
  float* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    Position p{.image = i, .channel = 0, .row = 0, .column = 0};
    std::int64_t bin = p.channel = TakeCoordinate(p.image, geometry.bottom.channels);
    p.column = static_cast<int>(TakeCoordinate(bin, geometry.columns.bins));
    p.row = static_cast<int>(TakeCoordinate(bin, geometry.rows.bins));
    float sum = 0;
    geometry.ForEachCell(p, [&](std::int64_t at, int /*row*/, int /*column*/) { sum += x[at]; });
    y[i] = sum / CellsIn(geometry.rows.CellsOf(p.image, p.row), geometry.columns.CellsOf(p.image, p.column));
  }
};

// Runs over Indices, one for each element of the bottom.
struct PositionSensitiveGradient {
  RoiGeometry geometry;
  const float* dy;
  float* dx;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Position p = geometry.bottom.PositionOf(i);
    std::int64_t bin = p.channel;
    const auto across = static_cast<int>(TakeCoordinate(bin, geometry.columns.bins));
    const auto down = static_cast<int>(TakeCoordinate(bin, geometry.rows.bins));
    float sum = 0;
    for (int box = geometry.first_box[p.image]; box >= 0; box = geometry.next_box[box]) {
      const Range rows = geometry.rows.CellsOf(box, down);
      if (p.row < rows.begin || p.row >= rows.end) continue;
      const Range columns = geometry.columns.CellsOf(box, across);
      if (p.column < columns.begin || p.column >= columns.end) continue;
      sum += dy[box * geometry.bottom.channels + p.channel] / CellsIn(rows, columns);
    }
    dx[i] = sum;
  }
};

}  // namespace framework
