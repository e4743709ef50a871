// The kernel of StopGradient.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework::darknet {

// Runs over Elements. It copies the gradient once more than `until` images have been seen, and writes zeros before.
template <class T>
struct PassGradientAfter {
  const float* seen;
  float until;
  const T* dy;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    Store(dx + i, *seen > until ? Load<N>(dy + i) : Pack<T, N>{});
  }
};

}  // namespace framework::darknet
