// Pooling a grid of bins from each box of a feature map. Both kinds of pooling treat rows and columns apart, so small
// tables say which cells each bin covers along each axis, and which bins cover each cell. With those, the backward pass
// gathers: it needs no atomics, and gives the same sums on every run.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/status.hpp"
#include "framework/layers/vision/pooling_kernels.hpp"

namespace framework {

inline constexpr int kBoxFields = 5;  // image, x1, y1, x2, y2.

// The tables of one axis.
struct RoiAxis {
  int cells;
  int bins;
  Range* cells_of_bin;  // Boxes x bins.
  Range* bins_of_cell;  // Boxes x cells.
  float* weights;       // Boxes x bins x cells, for ROIAlign.

  HOST_DEVICE Range& CellsOf(std::int64_t box, int bin) const { return cells_of_bin[box * bins + bin]; }
  HOST_DEVICE Range& BinsOf(std::int64_t box, int cell) const { return bins_of_cell[box * cells + cell]; }
  HOST_DEVICE float* WeightsOf(std::int64_t box, int bin) const { return weights + (box * bins + bin) * cells; }
};

struct RoiGeometry {
  Images bottom;
  Images top;  // Its images are the boxes.
  RoiAxis rows;
  RoiAxis columns;
  int* image_of_box;
  // Each image's boxes as a linked list, which -1 ends.
  int* first_box;
  int* next_box;

  // Calls visit(index in the bottom, row, column) for the cells of the bin at `p`, in row order.
  template <class Visit>
  HOST_DEVICE void ForEachCell(const Position& p, const Visit& visit) const {
    const Position in_bottom{image_of_box[p.image], p.channel, 0, 0};
    if (in_bottom.image < 0) return;
    PoolingGeometry::Walk(bottom, in_bottom, rows.CellsOf(p.image, p.row), columns.CellsOf(p.image, p.column), visit);
  }

  // Calls visit(index in the top, box, row, column) for the bins that may hold the cell at `p`.
  template <class Visit>
  HOST_DEVICE void ForEachBin(const Position& p, const Visit& visit) const {
    for (int box = first_box[p.image]; box >= 0; box = next_box[box]) {
      const Range down = rows.BinsOf(box, p.row);
      if (down.begin == down.end) continue;
      PoolingGeometry::Walk(top, {box, p.channel, 0, 0}, down, columns.BinsOf(box, p.column),
                            [&](std::int64_t at, int row, int column) { visit(at, box, row, column); });
    }
  }
};

// Fast R-CNN's bins: whole cells, with every step rounded to fp32 as it is there.
struct RoundedBins {
  HOST_DEVICE static Range Lay(const RoiAxis& axis, std::int64_t /*box*/, int bin, float from, float to) {
    const float low = roundf(from);
    const float step = Max(roundf(to) - low + 1, 1.F) / static_cast<float>(axis.bins);
    const auto cut = [&](float offset) {
      return static_cast<int>(Min(Max(low + offset, 0.F), static_cast<float>(axis.cells)));
    };
    return {cut(floorf(static_cast<float>(bin) * step)), cut(ceilf(static_cast<float>(bin + 1) * step))};
  }
};

// Mask R-CNN's bins: the mean of evenly spaced, linearly interpolated samples, which makes a weight for each cell.
struct SampledBins {
  int sampling_ratio;
  bool aligned;

  HOST_DEVICE Range Lay(const RoiAxis& axis, std::int64_t box, int bin, float from, float to) const {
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
      const float share = inside - static_cast<float>(low);
      weights[low] += (1 - share) / samples;
      weights[high] += share / samples;
      covered = {Min(covered.begin, low), Max(covered.end, high + 1)};
    }
    return covered;
  }
};

// Over Indices: for each box, its bins down and then its bins across.
template <class Bins>
struct LayBins {
  static constexpr float kFarthest = 0x1p30F;  // In cells. Keeps the arithmetic finite.

  RoiGeometry geometry;
  Bins bins;
  const float* boxes;
  float scale;
  IndexGuard image_guard;
  IndexGuard coordinate_guard;  // Admits nothing.

  HOST_DEVICE void operator()(std::int64_t index) const {
    std::int64_t box = index;
    const auto slot = static_cast<int>(TakeCoordinate(box, geometry.rows.bins + geometry.columns.bins));
    if (slot == 0) geometry.image_of_box[box] = static_cast<int>(image_guard.Admit(boxes[box * kBoxFields], box));
    const bool down = slot < geometry.rows.bins;
    const RoiAxis axis = down ? geometry.rows : geometry.columns;
    const int bin = down ? slot : slot - geometry.rows.bins;
    axis.CellsOf(box, bin) = bins.Lay(axis, box, bin, InCells(box, down ? 2 : 1), InCells(box, down ? 4 : 3));
  }

  HOST_DEVICE float InCells(std::int64_t box, int field) const {
    const float coordinate = boxes[box * kBoxFields + field];
    if (std::isfinite(coordinate)) return Min(Max(coordinate * scale, -kFarthest), kFarthest);
    coordinate_guard.Admit(coordinate, box);
    return 0;
  }
};

// Over Indices: for each image, its first box; then for each box, its rows' and columns' bins and its successor.
struct InvertBins {
  RoiGeometry geometry;

  HOST_DEVICE std::int64_t per_box() const { return geometry.rows.cells + geometry.columns.cells + 1; }
  std::int64_t count() const { return geometry.bottom.num + geometry.top.num * per_box(); }

  HOST_DEVICE void operator()(std::int64_t index) const {
    if (index < geometry.bottom.num) {
      geometry.first_box[index] = FindBox(index, 0);
      return;
    }
    std::int64_t box = index - geometry.bottom.num;
    const auto slot = static_cast<int>(TakeCoordinate(box, per_box()));
    if (slot < geometry.rows.cells) {
      Invert(geometry.rows, box, slot);
    } else if (slot < geometry.rows.cells + geometry.columns.cells) {
      Invert(geometry.columns, box, slot - geometry.rows.cells);
    } else {
      geometry.next_box[box] = FindBox(geometry.image_of_box[box], box + 1);
    }
  }

  HOST_DEVICE int FindBox(std::int64_t image, std::int64_t from) const {
    for (std::int64_t box = from; box < geometry.top.num; ++box) {
      if (geometry.image_of_box[box] == image) return static_cast<int>(box);
    }
    return -1;
  }

  HOST_DEVICE static void Invert(const RoiAxis& axis, std::int64_t box, int cell) {
    Range bins{0, 0};
    for (int bin = 0; bin < axis.bins; ++bin) {
      const Range cells = axis.CellsOf(box, bin);
      if (cells.begin <= cell && cell < cells.end) bins = {bins.end == 0 ? bin : bins.begin, bin + 1};
    }
    axis.BinsOf(box, cell) = bins;
  }
};

// Over the top's Images. The first maximum in row order wins, NaN beats everything, and an empty bin gives 0.
template <class T>
struct RoiMax {
  RoiGeometry geometry;
  const T* x;
  T* y;
  std::int32_t* chosen;  // row * width + column, or -1.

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

// Over the bottom's Images.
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

template <int N, class T>
HOST_DEVICE void AddWeighted(Lanes<N>& sum, float weight, const T* values) {
  if (weight == 0) return;
  const auto value = Load<N>(values);
  UNROLL
  for (int j = 0; j < N; ++j) sum[j] += weight * value[j];
}

// Over the top's Images.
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

// Over the bottom's Images.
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
