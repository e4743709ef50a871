// The kernels of max and average pooling. Forward kernels run over the top's Images, and backward kernels over the
// bottom's. Each input gathers its gradient from the windows that hold it, so no two threads write the same element.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

struct Range {
  int begin;
  int end;
};

// What an average divides by. The part of a window beyond the padding never counts.
enum class PoolingDivisor : std::uint8_t { kCellsWithPadding, kCellsInside, kOne };

struct PoolingAxis {
  int in = 0;
  int out = 0;
  int kernel = 1;
  int stride = 1;
  int pad = 0;
  PoolingDivisor divisor = PoolingDivisor::kCellsWithPadding;
  float empty_maximum = 0;  // What MAX gives for a window without cells.

  HOST_DEVICE int Start(int window) const { return window * stride - pad; }
  // Returns a window's cells inside the image. Rounding the size up can leave the last window empty.
  HOST_DEVICE Range Cells(int window) const { return {Max(Start(window), 0), Min(Start(window) + kernel, in)}; }
  HOST_DEVICE int Divisor(int window) const {
    if (divisor == PoolingDivisor::kOne) return 1;
    const Range cells = Cells(window);
    return Max(
        divisor == PoolingDivisor::kCellsInside ? cells.end - cells.begin : Min(kernel, in + pad - Start(window)), 1);
  }
  HOST_DEVICE Range WindowsHolding(int cell) const {
    const int padded = cell + pad;
    return {padded < kernel ? 0 : InStrides(padded - kernel) + 1, Min(InStrides(padded) + 1, out)};
  }
  // Divides by the stride. The usual strides, 1 and 2, need only a shift.
  HOST_DEVICE int InStrides(int cells) const { return stride <= 2 ? cells >> (stride - 1) : cells / stride; }
};

struct PoolingGeometry {
  Images bottom;
  Images top;
  PoolingAxis rows;
  PoolingAxis columns;

  static PoolingGeometry Of(std::int64_t num, std::int64_t channels, Layout layout, const PoolingAxis& rows,
                            const PoolingAxis& columns) {
    return {
        {num, channels, rows.in, columns.in, layout}, {num, channels, rows.out, columns.out, layout}, rows, columns};
  }

  // Calls visit(index in the bottom, row, column) for the cells of the window at `p`, in row order.
  template <class Visit>
  HOST_DEVICE void ForEachCell(const Position& p, const Visit& visit) const {
    Walk(bottom, p, rows.Cells(p.row), columns.Cells(p.column), visit);
  }
  // Calls visit(index in the top, row, column) for the windows that hold the cell at `p`.
  template <class Visit>
  HOST_DEVICE void ForEachWindow(const Position& p, const Visit& visit) const {
    Walk(top, p, rows.WindowsHolding(p.row), columns.WindowsHolding(p.column), visit);
  }

  HOST_DEVICE float Area(int row, int column) const {
    return static_cast<float>(rows.Divisor(row)) * static_cast<float>(columns.Divisor(column));
  }
  // Returns a cell's index within a window, which for most windows fits in one byte.
  HOST_DEVICE int CellInWindow(int row, int column, int window_row, int window_column) const {
    return (row - rows.Start(window_row)) * columns.kernel + column - columns.Start(window_column);
  }

  template <class Visit>
  HOST_DEVICE static void Walk(const Images& images, const Position& p, Range down, Range across, const Visit& visit) {
    const std::int64_t plane = images.PlaneStart(p.image, p.channel);
    const std::int64_t stride = images.pixel_stride();
    for (int row = down.begin; row < down.end; ++row) {
      std::int64_t at = plane + (std::int64_t{row} * images.width + across.begin) * stride;
      for (int column = across.begin; column < across.end; ++column, at += stride) visit(at, row, column);
    }
  }
};

// The cells of a square window that is not empty, with all their loads in flight together. A window that the border
// cuts short has its last cells twice.
template <class T, int N, int kSide>
struct SquareWindow {
  HOST_DEVICE SquareWindow(const PoolingGeometry& geometry, const Position& p, const T* x)
      : down(geometry.rows.Cells(p.row)), across(geometry.columns.Cells(p.column)) {
    const Images& images = geometry.bottom;
    const T* plane = x + images.PlaneStart(p.image, p.channel);
    UNROLL
    for (int k = 0; k < kSide * kSide; ++k) {
      values[k] = Load<N>(plane + (std::int64_t{row(k)} * images.width + column(k)) * images.pixel_stride());
    }
  }

  HOST_DEVICE int row(int k) const { return Min(down.begin + k / kSide, down.end - 1); }
  HOST_DEVICE int column(int k) const { return Min(across.begin + k % kSide, across.end - 1); }

  Range down;
  Range across;
  Pack<T, N> values[kSide * kSide];
};

// The first maximum in row order wins, and NaN beats everything. With a kSide, the window is a square of that side.
template <class T, class Cell, int kSide>
struct MaxPool {
  static constexpr bool kWideAnywhere = true;

  PoolingGeometry geometry;
  const T* x;
  T* y;
  Cell* chosen;
  float* mask;  // If not null, it receives row * width + column of each maximum, or -1. It needs the plain layout.

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const float if_empty = Min(geometry.rows.empty_maximum, geometry.columns.empty_maximum);
    Lanes<N> best = MakeLanes<N>([&](int /*lane*/) { return if_empty; });
    int cell[N] = {};
    const Range down = geometry.rows.Cells(p.row);
    const Range across = geometry.columns.Cells(p.column);
    const bool empty = down.begin >= down.end || across.begin >= across.end;
    const auto compare = [&](const Pack<T, N>& value, int row, int column, bool is_first) {
      const int here = geometry.CellInWindow(row, column, p.row, p.column);
      UNROLL
      for (int j = 0; j < N; ++j) {
        const bool wins = is_first || value[j] > best[j] || std::isnan(value[j]);
        best[j] = wins ? value[j] : best[j];
        cell[j] = wins ? here : cell[j];
      }
    };
    if constexpr (kSide == 0) {
      geometry.ForEachCell(p, [&](std::int64_t at, int row, int column) {
        compare(Load<N>(x + at), row, column, row == down.begin && column == across.begin);
      });
    } else if (!empty) {
      const SquareWindow<T, N, kSide> window(geometry, p, x);
      UNROLL
      for (int k = 0; k < kSide * kSide; ++k) compare(window.values[k], window.row(k), window.column(k), k == 0);
    }
    Store(y + i, best);
    Pack<Cell, N> cells;
    UNROLL
    for (int j = 0; j < N; ++j) cells.element[j] = static_cast<Cell>(cell[j]);
    Store(chosen + i, cells);
    if (mask == nullptr) return;
    const std::int64_t row = geometry.rows.Start(p.row) + cell[0] / geometry.columns.kernel;
    const std::int64_t column = geometry.columns.Start(p.column) + cell[0] % geometry.columns.kernel;
    mask[i] = empty ? -1 : static_cast<float>(row * geometry.columns.in + column);
  }
};

// The gradient of any pooling that chooses one cell of each window.
template <class T, class Cell>
struct ChosenCellGradient {
  static constexpr bool kWideAnywhere = true;

  PoolingGeometry geometry;
  const T* dy;
  const Cell* chosen;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    Lanes<N> sum{};
    geometry.ForEachWindow(p, [&](std::int64_t at, int row, int column) {
      const auto gradient = Load<N>(dy + at);
      const auto cells = Load<N>(chosen + at);
      const int here = geometry.CellInWindow(p.row, p.column, row, column);
      UNROLL
      for (int j = 0; j < N; ++j) sum[j] += cells[j] == here ? gradient[j] : 0;
    });
    Store(dx + i, sum);
  }
};

// Computes what ChosenCellGradient does, for a stride of 2 and square windows of side 2 or 3. Each 2 x 2 block of the
// padded bottom then gets its gradient from one window, or from that and the three before it. It runs over Domain().
template <class T, int kSide>
struct ChosenCellGradientByBlocks {
  static constexpr bool kWideAnywhere = true;
  static constexpr int kReach = kSide - 1;  // The number of windows that hold a block, along each axis.

  PoolingGeometry geometry;
  const T* dy;
  const std::uint8_t* chosen;
  T* dx;

  Images Domain() const {
    Images blocks = geometry.bottom;
    blocks.height = CeilDiv(blocks.height + geometry.rows.pad, 2);
    blocks.width = CeilDiv(blocks.width + geometry.columns.pad, 2);
    return blocks;
  }

  // Returns the index of a pixel in the plane of `p`, or -1 if it is outside.
  HOST_DEVICE static std::int64_t IndexIn(const Images& images, const Position& p, int row, int column) {
    if (row < 0 || row >= images.height || column < 0 || column >= images.width) return -1;
    return images.PlaneStart(p.image, p.channel) + (std::int64_t{row} * images.width + column) * images.pixel_stride();
  }

  // Returns the index in the bottom of one of a block's four cells, or -1.
  HOST_DEVICE std::int64_t CellOf(const Position& p, int k) const {
    return IndexIn(geometry.bottom, p, 2 * p.row + k / 2 - geometry.rows.pad,
                   2 * p.column + k % 2 - geometry.columns.pad);
  }

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t /*block*/) const {
    Send<N>(p, [](int /*k*/, const Lanes<N>& gradient) { return gradient; });
  }

  // Stores finish(k, its gradient) in each cell k of the block.
  template <int N, class Finish>
  HOST_DEVICE void Send(const Position& p, const Finish& finish) const {
    Pack<T, N> gradients[kReach * kReach];
    Pack<std::uint8_t, N> cells[kReach * kReach];
    UNROLL
    for (int w = 0; w < kReach * kReach; ++w) {
      const std::int64_t at = IndexIn(geometry.top, p, p.row - w / kReach, p.column - w % kReach);
      gradients[w] = LoadIfPresent<N>(at >= 0 ? dy : nullptr, at);
      cells[w] = LoadIfPresent<N>(at >= 0 ? chosen : nullptr, at);
    }
    UNROLL
    for (int k = 0; k < 4; ++k) {
      Lanes<N> sum{};
      UNROLL
      for (int w = kReach * kReach - 1; w >= 0; --w) {
        const int row = k / 2 + w / kReach * 2;
        const int column = k % 2 + w % kReach * 2;
        if (row >= kSide || column >= kSide) continue;
        UNROLL
        for (int j = 0; j < N; ++j) sum[j] += cells[w][j] == row * kSide + column ? gradients[w][j] : 0;
      }
      if (const std::int64_t at = CellOf(p, k); at >= 0) Store(dx + at, finish(k, sum));
    }
  }
};

// The gradient of an average over whole planes. It runs over those, as Channels.
template <class T>
struct PlaneAverageGradient {
  const T* dy;
  float share;
  T* dx;

  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& plane) const {
    return MakeLanes<N>([&](int j) { return share * LoadOne(dy + plane[j]); });
  }
  template <int N>
  HOST_DEVICE int Inputs(std::int64_t /*i*/) const {
    return 0;
  }
  template <int N>
  HOST_DEVICE void Run(const Lanes<N>& gradient, int /*unused*/, std::int64_t i) const {
    Store(dx + i, gradient);
  }
};

template <class T>
struct AveragePool {
  static constexpr bool kWideAnywhere = true;

  PoolingGeometry geometry;
  const T* x;
  T* y;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    Lanes<N> sum{};
    geometry.ForEachCell(p, [&](std::int64_t at, int /*row*/, int /*column*/) {
      const auto value = Load<N>(x + at);
      UNROLL
      for (int j = 0; j < N; ++j) sum[j] += value[j];
    });
    const float inverse_area = 1 / geometry.Area(p.row, p.column);
    Store(y + i, MakeLanes<N>([&](int j) { return sum[j] * inverse_area; }));
  }
};

template <class T>
struct AveragePoolGradient {
  static constexpr bool kWideAnywhere = true;

  PoolingGeometry geometry;
  const T* dy;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    Lanes<N> sum{};
    geometry.ForEachWindow(p, [&](std::int64_t at, int row, int column) {
      const auto gradient = Load<N>(dy + at);
      const float inverse_area = 1 / geometry.Area(row, column);
      UNROLL
      for (int j = 0; j < N; ++j) sum[j] += gradient[j] * inverse_area;
    });
    Store(dx + i, sum);
  }
};

}  // namespace framework
