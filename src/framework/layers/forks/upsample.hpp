// The arithmetic of Upsample: the nearest-neighbour rule for ResampleMaps, and unpooling.
#pragma once

#include <cstdint>

#include "framework/kit/status.hpp"
#include "framework/layers/forks/resample_kernels.hpp"

namespace framework {

// A new position repeats the old position floor(position * old_steps / new_steps).
struct NearestRule {
  std::int64_t old_steps;
  std::int64_t new_steps;
  int new_size;

  HOST_DEVICE Span Sources(int position) const {
    std::int64_t old = position * old_steps;
    TakeCoordinate(old, new_steps);
    return {static_cast<int>(old), static_cast<int>(old) + 1};
  }
  HOST_DEVICE Span Targets(int old) const { return {FirstFrom(old), FirstFrom(old + 1)}; }
  HOST_DEVICE static float Weight(int /*position*/, int /*old*/) { return 1; }

  HOST_DEVICE int FirstFrom(int old) const {
    std::int64_t position = old * new_steps + old_steps - 1;
    TakeCoordinate(position, old_steps);
    return static_cast<int>(Min<std::int64_t>(position, new_size));
  }
};

// Runs over Lines, one for each plane of the pooled array. It moves each value to the position in the unpooled plane
// that the mask names, or in the backward pass fetches the gradient from there. If two values name the same position,
// the CPU keeps the later one, and the GPU keeps either.
struct Unpool {
  const float* mask;
  IndexGuard guard;  // Its limit is the size of an unpooled plane.
  bool backward;
  const float* in;
  float* out;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const std::int64_t pooled = line.At(k);
      const std::int64_t position = guard.Admit(mask[pooled], pooled);
      const std::int64_t unpooled = line.index * guard.limit + position;
      if (backward) {
        out[pooled] = position < 0 ? 0 : in[unpooled];
      } else if (position >= 0) {
        out[unpooled] = in[pooled];
      }
    }
  }
};

}  // namespace framework
