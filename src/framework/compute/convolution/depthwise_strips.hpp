// Depthwise kernels for the usual window: 3 x 3, not dilated, with stride 1 or 2 along the rows. A thread takes a strip
// of neighbouring pixels, which share most of their loads and all their weights, at a third of the instructions each.
#pragma once

#include <cstdint>

#include "framework/compute/convolution/depthwise_kernels.hpp"

namespace framework {

inline constexpr int kStrip = 4;

// Loads kLength pixels of a row from `column` on, with zeros beyond its ends.
template <int N, int kLength, class T>
HOST_DEVICE void LoadStrip(const Images& images, const T* plane, int row, int column, Pack<T, N> (&strip)[kLength]) {
  const auto stride = static_cast<int>(images.pixel_stride());
  const T* start = plane + row * images.width * stride;
  UNROLL
  for (int k = 0; k < kLength; ++k) {
    const bool inside = row >= 0 && static_cast<unsigned>(column + k) < static_cast<unsigned>(images.width);
    strip[k] = inside ? Load<N>(start + (column + k) * stride) : Pack<T, N>{};
  }
}

// Computes what FilterChannels does, a strip at a time. It runs over Domain().
template <class T, bool kForward, class Function, int kStride>
struct FilterStrips : FilterChannels<T, kForward, Function> {
  static constexpr int kSources = kForward ? (kStrip - 1) * kStride + kTileSide : (kStrip + 1) / kStride + 1;

  // In the backward pass a strip starts where a window does, so that the compiler knows which taps reach which pixels.
  HOST_DEVICE int overhang() const { return kForward ? 0 : this->columns.pad % kStride; }

  Images Domain() const {
    Images strips = kForward ? this->out : this->in;
    strips.width = CeilDiv(strips.width + overhang(), kStrip);
    return strips;
  }

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t /*strip*/) const {
    const Images& result = kForward ? this->out : this->in;
    const int column = p.column * kStrip - overhang();
    Lanes<N> sums[kStrip] = {};
    UNROLL
    for (int down = 0; down < kTileSide; ++down) AddRow(p, column, down, sums);

    const std::int64_t start = result.PlaneStart(p.image, p.channel);
    UNROLL
    for (int k = 0; k < kStrip; ++k) {
      if (column + k < 0 || column + k >= result.width) continue;
      this->Finish(sums[k], p.channel, start + (p.row * result.width + column + k) * result.pixel_stride());
    }
  }

  template <int N>
  HOST_DEVICE void AddRow(const Position& p, int column, int down, Lanes<N> (&sums)[kStrip]) const {
    const Images& images = kForward ? this->in : this->out;
    const int row = kForward ? this->rows.InputOf(p.row, down) : this->rows.OutputOf(p.row, down);
    if (row < 0) return;
    const int pad = this->columns.pad;
    Pack<T, N> sources[kSources];
    LoadStrip(images, this->from + images.PlaneStart(p.image, p.channel), row,
              kForward ? column * kStride - pad : (column + pad - 2) / kStride, sources);
    UNROLL
    for (int across = 0; across < kTileSide; ++across) {
      const auto weight = Load<N>(this->by_tap + (down * kTileSide + across) * images.channels + p.channel);
      UNROLL
      for (int k = 0; k < kStrip; ++k) {
        if (!kForward && (k + 2 - across) % kStride != 0) continue;
        MultiplyAdd(weight, sources[kForward ? k * kStride + across : (k + 2 - across) / kStride], sums[k]);
      }
    }
  }
};

// This makes PartialFilterGradient take the output a strip at a time. A 3 x 3 filter has only one tile.
template <int kStride>
struct ByStrips {
  static constexpr int kPixels = kStrip;

  template <class T, int N>
  HOST_DEVICE static void Add(const DepthwiseGeometry& g, const T* x, const T* dy, const Position& p, int /*top*/,
                              int /*left*/, Lanes<N> (&sums)[kTileTaps]) {
    Pack<T, N> gradients[kStrip];
    LoadStrip(g.out, dy + g.out.PlaneStart(p.image, p.channel), p.row, p.column, gradients);
    UNROLL
    for (int down = 0; down < kTileSide; ++down) {
      Pack<T, N> inputs[(kStrip - 1) * kStride + kTileSide];
      LoadStrip(g.in, x + g.in.PlaneStart(p.image, p.channel), g.rows.InputOf(p.row, down),
                p.column * kStride - g.columns.pad, inputs);
      UNROLL
      for (int k = 0; k < kStrip * kTileSide; ++k) {
        const int pixel = k / kTileSide;
        const int across = k % kTileSide;
        MultiplyAdd(gradients[pixel], inputs[pixel * kStride + across], sums[down * kTileSide + across]);
      }
    }
  }
};

}  // namespace framework
