// The kernel of Dropout, which serves both passes.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"
#include "framework/kit/random.hpp"

namespace framework {

// Runs over Elements. No mask is stored, because the backward pass draws the same random numbers again.
template <class T>
struct DropElements {
  const T* in;
  T* out;
  float ratio;
  float scale;
  std::uint64_t seed;
  const std::int64_t* pass;
  std::int64_t* saved_pass;  // It receives *pass, and is null in the backward pass.
  Extent channels_last;      // The logical extent if the layout is channels-last, and otherwise empty.

  // Random numbers are keyed by an element's index in the plain layout, so that every layout drops the same elements.
  HOST_DEVICE std::int64_t PlainIndex(std::int64_t i) const {
    if (channels_last.outer == 0) return i;
    const std::int64_t channel = TakeCoordinate(i, channels_last.channels);
    const std::int64_t pixel = TakeCoordinate(i, channels_last.inner);
    return (i * channels_last.channels + channel) * channels_last.inner + pixel;
  }

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const std::int64_t stream = *pass;
    if (i == 0 && saved_pass != nullptr) *saved_pass = stream;
    const auto values = Load<N>(in + i);
    RandomBlock random{};
    std::int64_t block = -1;
    Store(out + i, MakeLanes<N>([&](int j) {
            const std::int64_t index = PlainIndex(i + j);
            if (index / 4 != block) random = Philox(seed, stream, block = index / 4);
            return values[j] * (random.Uniform(static_cast<int>(index % 4)) < ratio ? 0 : scale);
          }));
  }
};

}  // namespace framework
