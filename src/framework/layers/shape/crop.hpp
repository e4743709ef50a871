// The kernel of Crop, which serves both passes.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"
#include "framework/shape.hpp"

namespace framework {

// Two arrays laid over each other: along each axis, place p of the one that is written is p + shift of the other.
struct Overlay {
  struct Axis {
    std::int64_t read;
    std::int64_t written;
    std::int64_t shift;
  };

  int num_axes = 0;
  Axis axis[kMaxAxes] = {};  // In the order of memory.
};

// For each element of `out`, which is 0 where it lies outside `in`.
template <class T>
struct CopyOverlap {
  Overlay overlay;
  const T* in;
  T* out;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t rest = i;
    std::int64_t source = 0;
    std::int64_t stride = 1;
    bool inside = true;
    for (int a = overlay.num_axes - 1; a >= 0; --a) {
      const Overlay::Axis axis = overlay.axis[a];
      const std::int64_t place = TakeCoordinate(rest, axis.written) + axis.shift;
      inside = inside && place >= 0 && place < axis.read;
      source += place * stride;
      stride *= axis.read;
    }
    out[i] = inside ? in[source] : T{};
  }
};

}  // namespace framework
