// The kernels of an elementwise maximum over several blobs.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework {

// Over Elements: lets bottom `challenger` try for the maximum of those before it. As in Caffe, bottom 1 wins a tie with
// bottom 0, and later ones lose ties.
template <class T>
struct ChallengeMaximum {
  const T* so_far;
  const T* x;
  int challenger;
  T* y;
  int* winner;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto best = Load<N>(so_far + i);
    const auto value = Load<N>(x + i);
    Store(y + i, MakeLanes<N>([&](int j) {
            const bool wins = challenger == 1 ? !(best[j] > value[j]) : value[j] > best[j];
            if (wins || challenger == 1) winner[i + j] = wins ? challenger : 0;
            return wins ? value[j] : best[j];
          }));
  }
};

// Over Elements.
template <class T>
struct GradientOfWinner {
  const T* dy;
  const int* winner;
  int bottom;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto gradient = Load<N>(dy + i);
    const auto won = Load<N>(winner + i);
    Store(dx + i, MakeLanes<N>([&](int j) { return won[j] == bottom ? gradient[j] : 0; }));
  }
};

}  // namespace framework
