// The kernels of Eltwise's MAX operation.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework {

// Runs over Elements. It takes the maximum of `x`, which is bottom number `bottom`, and of the bottoms before it. As in
// Caffe, bottom 1 wins a tie with bottom 0, and later bottoms lose ties.
template <class T>
struct RunningMaximum {
  const T* so_far;
  const T* x;
  int bottom;
  T* y;
  int* argmax;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto best = Load<N>(so_far + i);
    const auto value = Load<N>(x + i);
    Store(y + i, MakeLanes<N>([&](int j) {
            const bool wins = bottom == 1 ? !(best[j] > value[j]) : value[j] > best[j];
            if (wins || bottom == 1) argmax[i + j] = wins ? bottom : 0;
            return wins ? value[j] : best[j];
          }));
  }
};

// Runs over Elements, and passes the gradient to bottom number `bottom` wherever that supplied the maximum.
template <class T>
struct MaximumGradient {
  const T* dy;
  const int* argmax;
  int bottom;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto gradient = Load<N>(dy + i);
    const auto source = Load<N>(argmax + i);
    Store(dx + i, MakeLanes<N>([&](int j) { return source[j] == bottom ? gradient[j] : 0; }));
  }
};

}  // namespace framework
