// Kernels of the layers that only move elements about. All are over Indices, and no two threads write the same element.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"
#include "framework/kit/status.hpp"
#include "framework/shape.hpp"

namespace framework {

// For each element of y, which has each `block` of x `tiles` times in a row.
template <class T>
struct RepeatBlocks {
  std::int64_t block;
  std::int64_t tiles;
  const T* x;
  T* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t outer = i;
    const std::int64_t place = TakeCoordinate(outer, block);
    TakeCoordinate(outer, tiles);
    y[i] = x[outer * block + place];
  }
};

// For each element of dx.
template <class T>
struct AddRepeats {
  std::int64_t block;
  std::int64_t tiles;
  const T* dy;
  T* dx;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t outer = i;
    const std::int64_t place = TakeCoordinate(outer, block);
    float sum = 0;
    for (std::int64_t tile = 0; tile < tiles; ++tile) sum += LoadOne(dy + (outer * tiles + tile) * block + place);
    StoreOne(dx + i, sum);
  }
};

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

// An array seen through other axes, which are in the order of the copy's memory.
struct Strided {
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
  };

  int num_axes = 0;
  Axis axis[kMaxAxes] = {};
};

// For each element of `out`.
template <class In, class Out>
struct CopyStrided {
  Strided view;
  const In* in;
  Out* out;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t rest = i;
    std::int64_t source = 0;
    for (int a = view.num_axes - 1; a >= 0; --a)
      source += TakeCoordinate(rest, view.axis[a].size) * view.axis[a].stride;
    StoreOne(out + i, LoadOne(in + source));
  }
};

// For each index: its row, or -1 if it is out of range.
struct AdmitRows {
  const float* indices;
  IndexGuard guard;
  std::int64_t* rows;

  HOST_DEVICE void operator()(std::int64_t i) const { rows[i] = guard.Admit(indices[i], i); }
};

// For each element of `out`, whose row r is row rows[r] of `in`, or zeros for -1.
struct GatherRows {
  const std::int64_t* rows;
  std::int64_t width;
  const float* in;
  float* out;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t row = i;
    const std::int64_t column = TakeCoordinate(row, width);
    out[i] = rows[row] < 0 ? 0 : in[rows[row] * width + column];
  }
};

// For each column: adds row r of `in` to row rows[r] of `out`, in the same order on every run.
struct ScatterRows {
  const std::int64_t* rows;
  std::int64_t num_rows;
  std::int64_t width;
  const float* in;
  float* out;

  HOST_DEVICE void operator()(std::int64_t column) const {
    for (std::int64_t row = 0; row < num_rows; ++row) {
      if (rows[row] >= 0) out[rows[row] * width + column] += in[row * width + column];
    }
  }
};

}  // namespace framework
