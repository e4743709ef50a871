// The kernels that ROIPooling and ROIAlign share. Both layers treat rows and columns separately, so small tables can
// say which cells each bin covers along each axis, and which bins cover each cell. With those tables the backward pass
// is a gather: it needs no atomics, and gives the same sums on every run.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/compute/pooling_kernels.hpp"
#include "framework/kit/status.hpp"

namespace framework {

inline constexpr int kBoxFields = 5;  // image, x1, y1, x2, y2.

// The tables of one axis. A cell is a position in the feature map, and a bin is a position in the top.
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
  Images top;  // It has an image for each box.
  RoiAxis rows;
  RoiAxis columns;
  int* image_of_box;
  // The boxes of each image form a linked list, which ends with -1.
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

// Runs over Indices, one for each row of bins and then each column of bins of each box. `Bins` supplies Cover, which
// returns the cells of one bin along one axis.
template <class Bins>
struct ComputeBins {
  // Coordinates are clamped to this many cells, which keeps the arithmetic finite.
  static constexpr float kLargestCoordinate = 0x1p30F;

  RoiGeometry geometry;
  Bins bins;
  const float* boxes;
  float scale;
  bool covers_whole_pixels;  // The corners are rounded before they are scaled, and the far ones count as inside.
  IndexGuard image_guard;
  IndexGuard coordinate_guard;  // Its limit is 0, so it reports every value that it is given.

  HOST_DEVICE void operator()(std::int64_t index) const {
    std::int64_t box = index;
    const auto slot = static_cast<int>(TakeCoordinate(box, geometry.rows.bins + geometry.columns.bins));
    if (slot == 0) geometry.image_of_box[box] = static_cast<int>(image_guard.Admit(boxes[box * kBoxFields], box));
    const bool down = slot < geometry.rows.bins;
    const RoiAxis axis = down ? geometry.rows : geometry.columns;
    const int bin = down ? slot : slot - geometry.rows.bins;
    axis.CellsOf(box, bin) = bins.Cover(axis, box, bin, InCells(box, down ? 2 : 1), InCells(box, down ? 4 : 3));
  }

  HOST_DEVICE float InCells(std::int64_t box, int field) const {
    float coordinate = boxes[box * kBoxFields + field];
    if (covers_whole_pixels) coordinate = roundf(coordinate) + (field > 2 ? 1.F : 0.F);
    if (std::isfinite(coordinate)) return Min(Max(coordinate * scale, -kLargestCoordinate), kLargestCoordinate);
    coordinate_guard.Admit(coordinate, box);
    return 0;
  }
};

// Runs over Indices. The first indices find each image's first box. The rest find, for each box, the bins of each row
// and of each column, and the next box of the same image.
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

}  // namespace framework
