// The kernel of SampleLike, which serves both passes.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework::darknet {

// Runs over the Images of `to`. Every `to_step`-th cell gets every `from_step`-th cell of `from`, as far as that has
// cells and channels, and the others get 0.
template <class T>
struct SampleCells {
  Images source;
  int from_step;
  int to_step;
  const T* from;
  T* to;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const std::int64_t row = std::int64_t{p.row / to_step} * from_step;
    const std::int64_t column = std::int64_t{p.column / to_step} * from_step;
    const bool is_sampled =
        p.row % to_step == 0 && p.column % to_step == 0 && row < source.height && column < source.width;
    const std::int64_t first =
        source.PlaneStart(p.image, p.channel) + (row * source.width + column) * source.pixel_stride();
    Store(to + i, MakeLanes<N>([&](int j) {
            return is_sampled && p.channel + j < source.channels ? Load<1>(from + first + j)[0] : 0.F;
          }));
  }
};

}  // namespace framework::darknet
