// Depthwise convolutions, and grouped ones whose groups fit into a vector. A vector of outputs then needs only the same
// channels of the input. Turning each group's lanes round by one, again and again, brings every input to every output.
#include <algorithm>
#include <utility>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/compute/convolution/cpu/panels.hpp"

namespace framework::cpu {
namespace {

template <int kGroup, class V, int... kLanes>
HOST_DEVICE V TurnGroups(const V& vector, std::integer_sequence<int, kLanes...> /*lanes*/) {
  return __builtin_shufflevector(vector, vector, (kLanes / kGroup * kGroup + (kLanes + 1) % kGroup)...);
}

// kGroup is the number of channels in a group. kWidth and kStride are those of the window along a row.
template <int kGroup, int kWidth, int kStride>
struct SlidingWindow {
  ConvolutionGeometry::Axis down;
  ConvolutionGeometry::Axis across;
  std::int64_t channels;
  const float* x;
  const float* weights;  // By vector, row of the window, turn and column.
  HostEpilogue epilogue;
  float* y;

  // Where a line of y, which counts the rows through all images, finds its cells.
  struct Line {
    std::int64_t in_x;  // The index of the first row of the window that lies inside the image.
    std::int64_t in_y;
    std::int64_t first_row;
    std::int64_t end_row;
  };

  template <int W>
  void RunLine(std::int64_t number) const {
    constexpr int kPixels = W == 16 || kGroup == 1 ? 7 : 4;
    constexpr int kCells = (kPixels - 1) * kStride + kWidth;
    std::int64_t image = number;
    const std::int64_t top = TakeCoordinate(image, down.out) * down.stride - down.pad;
    const std::int64_t first_row = std::max<std::int64_t>(-top, 0);
    const Line line{(image * down.in + top + first_row) * across.in * channels, number * across.out * channels,
                    first_row, std::min(down.kernel, down.in - top)};
    for (std::int64_t next = 0; next < across.out; next += kPixels) {
      // The last tile moves back over the one before it, so that it is whole.
      const std::int64_t first = std::max<std::int64_t>(std::min(next, across.out - kPixels), 0);
      const std::int64_t left = first * kStride - across.pad;
      const bool is_inside = left >= 0 && left + kCells <= across.in;
      for (std::int64_t vector = 0; vector * W < channels; ++vector) {
        is_inside ? RunTile<W, kPixels, true>(line, first, vector) : RunTile<W, kPixels, false>(line, first, vector);
      }
    }
  }

  template <int W, int kPixels, bool kIsInside>
  void RunTile(const Line& line, std::int64_t first, std::int64_t vector) const {
    constexpr int kCells = (kPixels - 1) * kStride + kWidth;
    constexpr std::int64_t kTapsInRow = std::int64_t{kGroup} * kWidth * W;
    const std::int64_t channel = StartOfVector<W>(vector, channels);
    const std::int64_t left = first * kStride - across.pad;
    Vector<W> sums[kPixels] = {};
    std::int64_t corner = line.in_x + left * channels + channel;
    for (std::int64_t i = line.first_row; i < line.end_row; ++i, corner += across.in * channels) {
      const auto cell = [&](int j) {
        const bool exists = kIsInside || static_cast<std::uint64_t>(left + j) < static_cast<std::uint64_t>(across.in);
        return exists ? LoadVector<W>(x + (corner + j * channels)) : Vector<W>{};
      };
      const float* taps = weights + (vector * down.kernel + i) * kTapsInRow;
      if constexpr (kGroup == 1) {
        AddRow<W, kCells>(cell, taps, sums);
      } else {
        AddTurns<W, kCells>(cell, taps, sums);
      }
    }
    const auto place_of = [&](int pixel) { return Place{channel, line.in_y + (first + pixel) * channels + channel}; };
    if (kIsInside || across.out >= kPixels) return StoreTile<W>(sums, kPixels, epilogue, place_of, y);
    StoreTile<W>(sums, static_cast<int>(across.out), epilogue, place_of, y);
  }

  // A depthwise convolution keeps the taps in registers, and lets the cells pass.
  template <int W, int kCells, class Cell, int kPixels>
  static void AddRow(const Cell& cell, const float* first_tap, Vector<W> (&sums)[kPixels]) {
    Vector<W> taps[kWidth];
#pragma GCC unroll 8
    for (int j = 0; j < kWidth; ++j) taps[j] = LoadVector<W>(first_tap + j * W);
#pragma GCC unroll 32
    for (int column = 0; column < kCells; ++column) {
      const Vector<W> value = cell(column);
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        if (const int j = column - pixel * kStride; j >= 0 && j < kWidth) sums[pixel] += taps[j] * value;
      }
    }
  }

  // With groups it is the cells that stay, to be turned.
  template <int W, int kCells, class Cell, int kPixels>
  static void AddTurns(const Cell& cell, const float* taps, Vector<W> (&sums)[kPixels]) {
    Vector<W> cells[kCells];
#pragma GCC unroll 32
    for (int j = 0; j < kCells; ++j) cells[j] = cell(j);
#pragma GCC unroll 1
    for (int turn = 0; turn < kGroup; ++turn) {
#pragma GCC unroll 8
      for (int j = 0; j < kWidth; ++j, taps += W) {
        const Vector<W> tap = LoadVector<W>(taps);
#pragma GCC unroll 8
        for (int pixel = 0; pixel < kPixels; ++pixel) sums[pixel] += tap * cells[pixel * kStride + j];
      }
      if constexpr (kGroup <= W) {
#pragma GCC unroll 32
        for (Vector<W>& lanes : cells) lanes = TurnGroups<kGroup>(lanes, std::make_integer_sequence<int, W>{});
      }
    }
  }
};

using Slide = void (*)(const ConvolutionGeometry& g, const float* x, const float* weights, const HostEpilogue& epilogue,
                       float* y);

template <int kGroup, int kWidth, int kStride>
void SlideWindow(const ConvolutionGeometry& g, const float* x, const float* weights, const HostEpilogue& epilogue,
                 float* y) {
  const SlidingWindow<kGroup, kWidth, kStride> window{g.axis[0], g.axis[1], g.in_channels, x, weights, epilogue, y};
  ForEachWithVectors(g.batch * g.axis[0].out, g.axis[1].out * g.out_channels * g.filter_size() / 4,
                     [=]<int W>(std::int64_t line) { window.template RunLine<W>(line); });
}

// Returns the kernel for a geometry, or null if there is none.
Slide KernelFor(const ConvolutionGeometry& g) {
  struct Kernel {
    std::int64_t group;
    std::int64_t width;
    Slide by_stride[2];
  };
  static constexpr Kernel kKernels[] = {
      {1, 3, {SlideWindow<1, 3, 1>, SlideWindow<1, 3, 2>}}, {1, 5, {SlideWindow<1, 5, 1>, SlideWindow<1, 5, 2>}},
      {1, 7, {SlideWindow<1, 7, 1>, SlideWindow<1, 7, 2>}}, {4, 3, {SlideWindow<4, 3, 1>, SlideWindow<4, 3, 2>}},
      {8, 3, {SlideWindow<8, 3, 1>, SlideWindow<8, 3, 2>}}, {16, 3, {SlideWindow<16, 3, 1>, SlideWindow<16, 3, 2>}}};
  const std::int64_t group = g.in_channels / g.groups;
  if (g.num_axes != 2 || g.in_channels != g.out_channels || group > VectorWidth() || g.in_channels < VectorWidth())
    return nullptr;
  if (g.Product(&ConvolutionGeometry::Axis::dilation) > 1 || g.axis[1].stride > 2) return nullptr;
  for (const Kernel& kernel : kKernels) {
    if (kernel.group == group && kernel.width == g.axis[1].kernel) return kernel.by_stride[g.axis[1].stride - 1];
  }
  return nullptr;
}

void ArrangeByTurns(const ConvolutionGeometry& g, const FilterView& filters, float* weights) {
  const std::int64_t group = filters.inputs;
  const std::int64_t lanes = VectorWidth();
  const std::int64_t width = g.axis[1].kernel;
  ParallelFor(CeilDiv(g.in_channels, lanes), lanes * g.filter_size(), [&](std::int64_t vector) {
    const std::int64_t first = std::min(vector * lanes, g.in_channels - lanes);
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const FilterView own = filters.Group((first + lane) / group);
      float* tap = weights + vector * g.filter_size() * lanes + lane;
      for (std::int64_t row = 0; row < g.axis[0].kernel; ++row) {
        for (std::int64_t turn = 0; turn < group; ++turn) {
          for (std::int64_t column = 0; column < width; ++column, tap += lanes) {
            *tap = own.At((lane + turn) % group, lane % group, row * width + column);
          }
        }
      }
    }
  });
}

class NarrowGroupsMethod final : public Method {
  bool Suits(const ConvolutionGeometry& g, ConvolutionPass pass) const override {
    const bool is_reversible = pass == ConvolutionPass::kData && g.Product(&ConvolutionGeometry::Axis::stride) == 1;
    return (pass == ConvolutionPass::kForward || is_reversible) && KernelFor(g) != nullptr;
  }

  bool RunForward(const ConvolutionGeometry& g, const float* x, const Filters& filters, const HostEpilogue& epilogue,
                  float* y, Workspace& /*workspace*/) override {
    KernelFor(g)(g, x, Arranged(g, filters, /*backward=*/false), epilogue, y);
    return true;
  }

  bool RunBackwardData(const ConvolutionGeometry& g, const float* dy, const Filters& filters, float* dx,
                       Workspace& /*workspace*/) override {
    KernelFor(g)(Reversed(g), dy, Arranged(g, filters, /*backward=*/true), {}, dx);
    return true;
  }

  const float* Arranged(const ConvolutionGeometry& g, const Filters& filters, bool backward) {
    return weights_.Get(filters, backward, CeilDiv(g.in_channels, VectorWidth()) * VectorWidth() * g.filter_size(),
                        [&](float* fresh) { ArrangeByTurns(g, FilterView::Of(g, filters, backward), fresh); });
  }

  PanelCache weights_;
};

}  // namespace

}  // namespace framework::cpu

namespace framework {

std::unique_ptr<ConvolutionMethod> MakeNarrowGroupsMethod() { return std::make_unique<cpu::NarrowGroupsMethod>(); }

}  // namespace framework
