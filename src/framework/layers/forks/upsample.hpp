// The arithmetic of Upsample: the nearest-neighbour rule for ResampleMaps, and unpooling.
#pragma once

#include <cstdint>

#include "framework/kit/status.hpp"
#include "framework/layers/forks/resample_kernels.hpp"

namespace framework {

// A new place repeats the old one at floor(place * old_steps / new_steps).
struct NearestRule {
  std::int64_t old_steps;
  std::int64_t new_steps;
  int new_size;

  HOST_DEVICE Span Sources(int place) const {
    std::int64_t old = place * old_steps;
    TakeCoordinate(old, new_steps);
    return {static_cast<int>(old), static_cast<int>(old) + 1};
  }
  HOST_DEVICE Span Targets(int old) const { return {FirstFrom(old), FirstFrom(old + 1)}; }
  HOST_DEVICE static float Weight(int /*place*/, int /*old*/) { return 1; }

  HOST_DEVICE int FirstFrom(int old) const {
    std::int64_t place = old * new_steps + old_steps - 1;
    TakeCoordinate(place, old_steps);
    return static_cast<int>(Min<std::int64_t>(place, new_size));
  }
};

// Over Lines, one for each plane of the small array: moves each value to its place in the large one, or backward from
// there. Where two name the same place, the CPU keeps the later and the GPU either.
struct Unpool {
  const float* places;
  IndexGuard guard;  // Its limit is the size of a large plane.
  bool backward;
  const float* in;
  float* out;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const std::int64_t small = line.At(k);
      const std::int64_t place = guard.Admit(places[small], small);
      const std::int64_t large = line.index * guard.limit + place;
      if (backward) {
        out[small] = place < 0 ? 0 : in[large];
      } else if (place >= 0) {
        out[large] = in[small];
      }
    }
  }
};

}  // namespace framework
