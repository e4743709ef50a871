// The depthwise kernels for any window. They take a filter's taps in tiles of 3 x 3, and load a whole tile before they
// use it, so that its loads are in flight together.
#pragma once

#include <cstdint>

#include "framework/kit/activation.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/divisor.hpp"

namespace framework {

inline constexpr int kTileSide = 3;
inline constexpr int kTileTaps = kTileSide * kTileSide;

template <class A, class B, int N>
HOST_DEVICE void MultiplyAdd(const Pack<A, N>& a, const Pack<B, N>& b, Lanes<N>& sum) {
  UNROLL
  for (int j = 0; j < N; ++j) sum[j] += a[j] * b[j];
}

struct DepthwiseAxis {
  int in;
  int out;
  int kernel;
  Divisor stride;
  int pad;
  int dilation;

  // Returns the input that a tap of an output reads, or -1 if there is none.
  HOST_DEVICE int InputOf(int output, int tap) const {
    const int input = output * static_cast<int>(stride.value()) - pad + tap * dilation;
    return tap < kernel && input >= 0 && input < in ? input : -1;
  }
  // Returns the output that reads an input with that tap, or -1 if there is none.
  HOST_DEVICE int OutputOf(int input, int tap) const {
    const int scaled = input + pad - tap * dilation;
    const int output = stride.Divide(Max(scaled, 0));
    return tap < kernel && output < out && output * static_cast<int>(stride.value()) == scaled ? output : -1;
  }
};

struct DepthwiseGeometry {
  Images in;
  Images out;
  DepthwiseAxis rows;
  DepthwiseAxis columns;

  HOST_DEVICE int taps() const { return rows.kernel * columns.kernel; }

  // Loads the values that the tile of taps from (top, left) meets around `p`. They are inputs if kFromInput, and
  // otherwise outputs. Those outside the image are zeros.
  template <bool kFromInput, int N, class T>
  HOST_DEVICE void LoadTile(const T* array, const Position& p, int top, int left, Pack<T, N> (&tile)[kTileTaps]) const {
    const Images& images = kFromInput ? in : out;
    const T* plane = array + images.PlaneStart(p.image, p.channel);
    const auto stride = static_cast<int>(images.pixel_stride());
    UNROLL
    for (int k = 0; k < kTileTaps; ++k) {
      const int down = top + k / kTileSide;
      const int across = left + k % kTileSide;
      const int row = kFromInput ? rows.InputOf(p.row, down) : rows.OutputOf(p.row, down);
      const int column = kFromInput ? columns.InputOf(p.column, across) : columns.OutputOf(p.column, across);
      tile[k] = (row | column) >= 0 ? Load<N>(plane + (row * images.width + column) * stride) : Pack<T, N>{};
    }
  }
};

// Transposes the weights from (channel, tap) to (tap, channel), so that a pack of channels is one load. It runs over
// Indices, one for each weight.
struct GatherTaps {
  const float* weights;
  std::int64_t channels;
  int taps;
  float* by_tap;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t tap = i;
    const std::int64_t channel = TakeCoordinate(tap, channels);
    by_tap[i] = weights[channel * taps + tap];
  }
};

// What filtering reads and writes. Only the forward pass has a bias, which may be null, and an activation.
template <class T>
struct DepthwiseArrays {
  const T* from;
  const float* by_tap;
  T* to;
  const float* bias;
  Activation activation;
  bool activates;
};

// Computes y from x if kForward, and otherwise the gradient of x from that of y. It runs over the result's Images.
template <class T, bool kForward>
struct FilterChannels : DepthwiseGeometry {
  DepthwiseArrays<T> arrays;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const auto bias = LoadIfPresent<N>(arrays.bias, p.channel);
    Lanes<N> sum = MakeLanes<N>([&](int j) { return bias[j]; });
    for (int top = 0; top < rows.kernel; top += kTileSide) {
      for (int left = 0; left < columns.kernel; left += kTileSide) AddTile(p, top, left, sum);
    }
    Store(arrays.to + i, kForward && arrays.activates ? ValuesOf(arrays.activation, sum) : sum);
  }

  template <int N>
  HOST_DEVICE void AddTile(const Position& p, int top, int left, Lanes<N>& sum) const {
    Pack<T, N> tile[kTileTaps];
    LoadTile<kForward>(arrays.from, p, top, left, tile);
    UNROLL
    for (int k = 0; k < kTileTaps; ++k) {
      const int down = top + k / kTileSide;
      const int across = left + k % kTileSide;
      if (down >= rows.kernel || across >= columns.kernel) continue;
      MultiplyAdd(Load<N>(arrays.by_tap + (down * columns.kernel + across) * in.channels + p.channel), tile[k], sum);
    }
  }
};

// Computes partial sums of the weights' gradient, in the order (part, tap, channel). The pixels of the output are dealt
// to the parts in turn. It runs over Indices, one for each part, tile of taps and pack of N channels.
template <class T, int N>
struct PartialFilterGradient : DepthwiseGeometry {
  const T* x;
  const T* dy;
  std::int64_t parts;
  Divisor width;
  Divisor height;
  float* partial;

  HOST_DEVICE void operator()(std::int64_t i) const {
    // Neighbouring threads read neighbouring elements.
    std::int64_t part = in.layout == Layout::kPlain ? TakeCoordinate(i, parts) : 0;
    const std::int64_t channel = TakeCoordinate(i, in.channels / N) * N;
    if (in.layout != Layout::kPlain) part = TakeCoordinate(i, parts);
    const int left = static_cast<int>(TakeCoordinate(i, CeilDiv(columns.kernel, kTileSide))) * kTileSide;
    const int top = static_cast<int>(i) * kTileSide;

    Lanes<N> sums[kTileTaps] = {};
    for (std::int64_t pixel = part; pixel < out.num * out.height * out.width; pixel += parts) {
      std::int64_t image = pixel;
      const auto column = static_cast<int>(width.TakeFrom(image));
      const auto row = static_cast<int>(height.TakeFrom(image));
      const auto gradient =
          Load<N>(dy + out.PlaneStart(image, channel) + (row * out.width + column) * out.pixel_stride());
      Pack<T, N> tile[kTileTaps];
      LoadTile<true>(x, {image, channel, row, column}, top, left, tile);
      UNROLL
      for (int k = 0; k < kTileTaps; ++k) MultiplyAdd(gradient, tile[k], sums[k]);
    }
    UNROLL
    for (int k = 0; k < kTileTaps; ++k) {
      const int down = top + k / kTileSide;
      const int across = left + k % kTileSide;
      if (down >= rows.kernel || across >= columns.kernel) continue;
      const int tap = down * columns.kernel + across;
      Store(partial + (part * taps() + tap) * in.channels + channel, sums[k]);
    }
  }
};

// Adds the partial sums to the weights' gradient. It runs over ChannelSums, with a row for each part.
struct FinishFilterGradient : WithoutConstants {
  const float* partial;
  std::int64_t channels;
  int taps;
  float* gradient;

  template <int N>
  HOST_DEVICE Pack<float, N> Inputs(std::int64_t i) const {
    return Load<N>(partial + i);
  }
  template <int N>
  HOST_DEVICE void Add(None /*constants*/, const Pack<float, N>& value, std::int64_t /*i*/, Sums<N>& sums) const {
    UNROLL
    for (int j = 0; j < N; ++j) sums.first[j] += value[j];
  }
  HOST_DEVICE void Finish(std::int64_t tap, double sum, double /*unused*/) const {
    const std::int64_t channel = TakeCoordinate(tap, channels);
    gradient[channel * taps + tap] += static_cast<float>(sum);
  }
};

}  // namespace framework
