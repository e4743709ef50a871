// Zeroes each element with probability `ratio`, and scales the others. Srivastava et al., 2014.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"
#include "framework/kit/random.hpp"

namespace framework {

// Over Elements. No mask is stored: the backward pass draws the same numbers again.
template <class T>
struct Drop {
  const T* in;
  T* out;
  float ratio;
  float scale;
  std::uint64_t seed;
  const std::int64_t* pass;
  std::int64_t* remembered_pass;  // Null in the backward pass.
  Extent channels_last;           // The logical extent, if the layout is not plain.

  // Numbers go by the place in a plain layout, so that every layout drops the same elements.
  HOST_DEVICE std::int64_t PlainIndex(std::int64_t i) const {
    if (channels_last.outer == 0) return i;
    const std::int64_t channel = TakeCoordinate(i, channels_last.channels);
    const std::int64_t pixel = TakeCoordinate(i, channels_last.inner);
    return (i * channels_last.channels + channel) * channels_last.inner + pixel;
  }

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const std::int64_t stream = *pass;
    if (i == 0 && remembered_pass != nullptr) *remembered_pass = stream;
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
