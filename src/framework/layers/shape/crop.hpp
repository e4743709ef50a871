// The kernel of Crop, which serves both passes.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"
#include "framework/shape.hpp"

namespace framework {

// Relates two arrays. Along each axis, position p of the written array is position p + shift of the array that is read.
struct CropWindow {
  struct Axis {
    std::int64_t read;     // The size of the array that is read.
    std::int64_t written;  // The size of the array that is written.
    std::int64_t shift;
  };

  int num_axes = 0;
  Axis axis[kMaxAxes] = {};  // These are in the order of memory.
};

// Runs over Indices, one for each element of `out`. An element that falls outside `in` becomes 0.
template <class T>
struct CopyWindow {
  CropWindow window;
  const T* in;
  T* out;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t rest = i;
    std::int64_t source = 0;
    std::int64_t stride = 1;
    bool inside = true;
    for (int a = window.num_axes - 1; a >= 0; --a) {
      const CropWindow::Axis axis = window.axis[a];
      const std::int64_t position = TakeCoordinate(rest, axis.written) + axis.shift;
      inside = inside && position >= 0 && position < axis.read;
      source += position * stride;
      stride *= axis.read;
    }
    out[i] = inside ? in[source] : T{};
  }
};

}  // namespace framework
