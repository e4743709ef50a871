// Kernels that trade cells for channels, or pool across channels.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework::darknet {

// Over the Images of `fine`. Its cell (y stride + a, x stride + b) of channel c is the coarse images' cell (y, x) of
// channel (a stride + b) channels + c.
template <class T>
struct MoveBlocks {
  Images fine;
  int stride;
  bool to_coarse;
  const T* from;
  T* to;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Images coarse{fine.num, fine.channels * stride * stride, fine.height / stride, fine.width / stride,
                        fine.layout};
    const std::int64_t place = std::int64_t{p.row % stride} * stride + p.column % stride;
    const std::int64_t pixel = std::int64_t{p.row / stride} * coarse.width + p.column / stride;
    const std::int64_t j =
        coarse.PlaneStart(p.image, place * fine.channels + p.channel) + pixel * coarse.pixel_stride();
    Store(to + (to_coarse ? j : i), Load<N>(from + (to_coarse ? i : j)));
  }
};

HOST_DEVICE std::int64_t IndexOf(const Images& images, const Position& p, std::int64_t channel) {
  return images.PlaneStart(p.image, channel) + (std::int64_t{p.row} * images.width + p.column) * images.pixel_stride();
}

// Over the top's Images. The first maximum wins, and NaN beats everything.
template <class T>
struct DepthMaximum {
  Images bottom;
  std::int64_t outputs;
  const T* x;
  T* y;
  int* chosen;  // The channel of each maximum.

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    Store(y + i, MakeLanes<N>([&](int j) {
            std::int64_t winner = p.channel + j;
            float best = LoadOne(x + IndexOf(bottom, p, winner));
            for (std::int64_t c = winner + outputs; c < bottom.channels; c += outputs) {
              if (const float value = LoadOne(x + IndexOf(bottom, p, c)); value > best || std::isnan(value)) {
                best = value;
                winner = c;
              }
            }
            chosen[i + j] = static_cast<int>(winner);
            return best;
          }));
  }
};

// Over the bottom's Images.
template <class T>
struct DepthMaximumGradient {
  Images top;
  const T* dy;
  const int* chosen;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    Store(dx + i, MakeLanes<N>([&](int j) {
            std::int64_t rest = p.channel + j;
            const std::int64_t at = IndexOf(top, p, TakeCoordinate(rest, top.channels));
            return chosen[at] == p.channel + j ? LoadOne(dy + at) : 0;
          }));
  }
};

}  // namespace framework::darknet
