// Depthwise kernels for the usual windows: 3 x 3 or 5 x 5, not dilated, with stride 1 or 2. A thread takes a tile of
// pixels in N channels, which share most of their loads, and keeps the weights in its registers.
#pragma once

#include <cstdint>

#include "framework/compute/convolution/depthwise_kernels.hpp"

namespace framework {

// Which sources the results of a tile read. In the backward pass the results are inputs and the sources are outputs,
// and a tile starts where a window does, so that the compiler knows which taps reach which pixels.
template <int kWindowSide, int kWindowStride, bool kIsForward>
struct TileWindow {
  static constexpr int kSide = kWindowSide;
  static constexpr int kStride = kWindowStride;
  static constexpr bool kForward = kIsForward;
  static constexpr int kRows = kForward && kStride == 2 ? 2 : 4;
  static constexpr int kColumns = 4;

  HOST_DEVICE static constexpr int Sources(int results) {
    return kForward ? (results - 1) * kStride + kSide : (results + kSide - 2) / kStride + 1;
  }
  // Returns the source that a tap of a result reads, both counted within the tile, or -1 if there is none.
  HOST_DEVICE static constexpr int SourceOf(int result, int tap) {
    if (kForward) return result * kStride + tap;
    const int scaled = result + kSide - 1 - tap;
    return scaled % kStride == 0 ? scaled / kStride : -1;
  }
  HOST_DEVICE static int Overhang(int pad) { return kForward ? 0 : pad % kStride; }
  HOST_DEVICE static int FirstSource(int first_result, int pad) {
    return kForward ? first_result * kStride - pad : (first_result + pad - (kSide - 1)) / kStride;
  }
};

// The tiles of a batch, and the walk over one of them.
template <int N, class Window>
struct DepthwiseTiles {
  Images sources;
  Images results;
  int row_pad;
  int column_pad;
  Divisor packs;  // The channels over N.
  Divisor across;
  Divisor down;

  static DepthwiseTiles Of(const DepthwiseGeometry& g) {
    const Images& results = Window::kForward ? g.out : g.in;
    return {Window::kForward ? g.in : g.out,
            results,
            g.rows.pad,
            g.columns.pad,
            Divisor(results.channels / N),
            Divisor(CeilDiv(results.width + Window::Overhang(g.columns.pad), Window::kColumns)),
            Divisor(CeilDiv(results.height + Window::Overhang(g.rows.pad), Window::kRows))};
  }

  HOST_DEVICE std::int64_t count() const { return results.num * down.value() * across.value(); }

  // Splits a thread's index into its first channel, which is returned, and a number below `others`, which is left.
  // Neighbouring threads then read neighbouring elements.
  HOST_DEVICE std::int64_t TakeChannel(std::int64_t& index, std::int64_t others) const {
    if (results.layout == Layout::kChannelsLast) return packs.TakeFrom(index) * N;
    std::int64_t channel = index;
    index = TakeCoordinate(channel, others);
    return channel;
  }

  HOST_DEVICE Position CornerOf(std::int64_t tile, std::int64_t channel) const {
    const int column = static_cast<int>(across.TakeFrom(tile)) * Window::kColumns - Window::Overhang(column_pad);
    const int row = static_cast<int>(down.TakeFrom(tile)) * Window::kRows - Window::Overhang(row_pad);
    return {tile, channel, row, column};
  }

  HOST_DEVICE static bool Holds(const Images& images, int row, int column) {
    return static_cast<unsigned>(row) < static_cast<unsigned>(images.height) &&
           static_cast<unsigned>(column) < static_cast<unsigned>(images.width);
  }
  HOST_DEVICE static int OffsetIn(const Images& images, int row, int column) {
    return (row * images.width + column) * static_cast<int>(images.pixel_stride());
  }
  template <class T>
  HOST_DEVICE static Pack<T, N> PixelOrZero(const Images& images, const T* plane, int row, int column) {
    return Holds(images, row, column) ? Load<N>(plane + OffsetIn(images, row, column)) : Pack<T, N>{};
  }

  // Calls use(result's row, result's column, tap, source's values) for every product of a tile.
  template <class T, class Use>
  HOST_DEVICE void ForEachProduct(const Position& corner, const T* array, const Use& use) const {
    constexpr int kHeight = Window::Sources(Window::kRows);
    constexpr int kWidth = Window::Sources(Window::kColumns);
    const T* plane = array + sources.PlaneStart(corner.image, corner.channel);
    const int top = Window::FirstSource(corner.row, row_pad);
    const int left = Window::FirstSource(corner.column, column_pad);
    UNROLL
    for (int line = 0; line < kHeight; ++line) {
      Pack<T, N> loaded[kWidth];
      UNROLL
      for (int k = 0; k < kWidth; ++k) loaded[k] = PixelOrZero(sources, plane, top + line, left + k);
      UNROLL
      for (int vertical = 0; vertical < Window::kRows * Window::kSide; ++vertical) {
        const int row = vertical / Window::kSide;
        const int tap_row = vertical % Window::kSide;
        if (Window::SourceOf(row, tap_row) != line) continue;
        UNROLL
        for (int horizontal = 0; horizontal < Window::kColumns * Window::kSide; ++horizontal) {
          const int column = horizontal % Window::kColumns;
          const int tap_column = horizontal / Window::kColumns;
          const int source = Window::SourceOf(column, tap_column);
          if (source >= 0) use(row, column, tap_row * Window::kSide + tap_column, loaded[source]);
        }
      }
    }
  }
};

// Computes what FilterChannels does. It runs over Indices, one for each tile and pack of channels.
template <class T, int N, class Window>
struct FilterTiles {
  DepthwiseTiles<N, Window> tiles;
  DepthwiseArrays<T> arrays;

  HOST_DEVICE void operator()(std::int64_t i) const {
    constexpr int kTaps = Window::kSide * Window::kSide;
    const std::int64_t channel = tiles.TakeChannel(i, tiles.count());
    const Position corner = tiles.CornerOf(i, channel);
    Pack<float, N> weights[kTaps];
    UNROLL
    for (int tap = 0; tap < kTaps; ++tap)
      weights[tap] = Load<N>(arrays.by_tap + tap * tiles.results.channels + channel);
    const auto bias = LoadIfPresent<N>(Window::kForward ? arrays.bias : nullptr, channel);
    Lanes<Window::kColumns * N> sums[Window::kRows];
    UNROLL
    for (auto& row : sums) row = MakeLanes<Window::kColumns * N>([&](int j) { return bias[j % N]; });

    tiles.ForEachProduct(corner, arrays.from, [&](int row, int column, int tap, const Pack<T, N>& source) {
      UNROLL
      for (int j = 0; j < N; ++j) sums[row][column * N + j] += weights[tap][j] * source[j];
    });

    T* plane = arrays.to + tiles.results.PlaneStart(corner.image, channel);
    UNROLL
    for (int row = 0; row < Window::kRows; ++row) {
      if (Window::kForward && arrays.activates) sums[row] = ValuesOf(arrays.activation, sums[row]);
      UNROLL
      for (int column = 0; column < Window::kColumns; ++column) {
        if (!tiles.Holds(tiles.results, corner.row + row, corner.column + column)) continue;
        Store(plane + tiles.OffsetIn(tiles.results, corner.row + row, corner.column + column),
              MakeLanes<N>([&](int j) { return sums[row][column * N + j]; }));
      }
    }
  }
};

// Computes what PartialFilterGradient does. The tiles are dealt to the parts in turn. It runs over Indices, one for
// each part and pack of channels.
template <class T, int N, class Window>
struct FilterGradientOfTiles {
  DepthwiseTiles<N, Window> tiles;
  const T* x;
  const T* dy;
  std::int64_t parts;
  float* partial;

  HOST_DEVICE void operator()(std::int64_t part) const {
    constexpr int kTaps = Window::kSide * Window::kSide;
    const std::int64_t channel = tiles.TakeChannel(part, parts);
    Lanes<N> sums[kTaps] = {};
    for (std::int64_t tile = part; tile < tiles.count(); tile += parts) {
      const Position corner = tiles.CornerOf(tile, channel);
      const T* plane = dy + tiles.results.PlaneStart(corner.image, channel);
      Pack<T, N> gradients[Window::kRows * Window::kColumns];
      UNROLL
      for (int k = 0; k < Window::kRows * Window::kColumns; ++k) {
        gradients[k] = tiles.PixelOrZero(tiles.results, plane, corner.row + k / Window::kColumns,
                                         corner.column + k % Window::kColumns);
      }
      tiles.ForEachProduct(corner, x, [&](int row, int column, int tap, const Pack<T, N>& source) {
        MultiplyAdd(gradients[row * Window::kColumns + column], source, sums[tap]);
      });
    }
    UNROLL
    for (int tap = 0; tap < kTaps; ++tap)
      Store(partial + (part * kTaps + tap) * tiles.results.channels + channel, sums[tap]);
  }
};

}  // namespace framework
