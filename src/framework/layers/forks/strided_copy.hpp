// Copies an array into another order of its elements.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/kit/lanes.hpp"
#include "framework/shape.hpp"

namespace framework {

// A view of the source array, with its axes in the order of the destination's memory.
struct Strided {
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
  };

  int num_axes = 0;
  Axis axis[kMaxAxes] = {};
};

// Builds a view from `axes`, merging those that are adjacent in both arrays. Each merge saves the kernel a division.
inline Strided MergeAxes(const std::vector<Strided::Axis>& axes) {
  Strided view;
  for (const Strided::Axis& axis : axes) {
    if (view.num_axes > 0 && view.axis[view.num_axes - 1].stride == axis.size * axis.stride) {
      Strided::Axis& outer = view.axis[view.num_axes - 1];
      outer = {outer.size * axis.size, axis.stride};
    } else {
      view.axis[view.num_axes++] = axis;
    }
  }
  return view;
}

// Runs over Indices, one for each element of `out`.
template <class In, class Out>
struct CopyStrided {
  Strided view;
  const In* in;
  Out* out;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t rest = i;
    std::int64_t source = 0;
    for (int a = view.num_axes - 1; a >= 0; --a) {
      source += TakeCoordinate(rest, view.axis[a].size) * view.axis[a].stride;
    }
    StoreOne(out + i, LoadOne(in + source));
  }
};

}  // namespace framework
