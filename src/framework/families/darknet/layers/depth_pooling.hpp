// The kernels of DepthPooling.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework::darknet {

HOST_DEVICE std::int64_t IndexOf(const Images& images, const Position& p, std::int64_t channel) {
  return images.PlaneStart(p.image, channel) + (std::int64_t{p.row} * images.width + p.column) * images.pixel_stride();
}

// Runs over the top's Images. The first maximum wins, and NaN beats everything.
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

// Runs over the bottom's Images.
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
