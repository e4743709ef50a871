// Unrolling a convolution's windows into a matrix, and the reverse: im2col and col2im, in any number of dimensions.
// The matrix has a row for each (channel, kernel cell) and a column for each output position.
#pragma once

#include <cstdint>

#include "framework/kit/convolution_geometry.hpp"
#include "framework/kit/domains.hpp"

namespace framework {

// The outputs along one axis whose window has kernel cell `k` inside the image: those from `first` up to `end`. Output
// o reads input o * stride + shift.
struct ValidOutputs {
  std::int64_t shift;
  std::int64_t first;
  std::int64_t end;

  HOST_DEVICE ValidOutputs(const ConvolutionGeometry::Axis& axis, std::int64_t k)
      : shift(k * axis.dilation - axis.pad),
        first(Min(CeilDiv(Max<std::int64_t>(-shift, 0), axis.stride), axis.out)),
        end(Min(CeilDiv(Max<std::int64_t>(axis.in - shift, 0), axis.stride), axis.out)) {}
};

// This runs over Domain(). Each index fills one run of the matrix along the last output axis.
struct Im2col {
  ConvolutionGeometry geometry;  // `in_channels` planes are unrolled; `batch` is not used.
  const float* image;
  float* columns;

  Indices Domain() const {
    const std::int64_t run = geometry.axis[geometry.num_axes - 1].out;
    return {geometry.in_channels * geometry.kernel_area() * geometry.out_area() / run, run};
  }

  HOST_DEVICE void operator()(std::int64_t index) const {
    const ConvolutionGeometry::Axis& last = geometry.axis[geometry.num_axes - 1];
    float* __restrict__ out = columns + index * last.out;
    std::int64_t position[ConvolutionGeometry::kMaxAxes];
    for (int a = geometry.num_axes - 2; a >= 0; --a) position[a] = TakeCoordinate(index, geometry.axis[a].out);

    const ValidOutputs valid(last, TakeCoordinate(index, last.kernel));
    std::int64_t start = valid.shift;
    std::int64_t area = last.in;
    bool inside = true;
    for (int a = geometry.num_axes - 2; a >= 0; --a) {
      const ConvolutionGeometry::Axis& axis = geometry.axis[a];
      const std::int64_t in = position[a] * axis.stride + TakeCoordinate(index, axis.kernel) * axis.dilation - axis.pad;
      inside = inside && in >= 0 && in < axis.in;
      start += in * area;
      area *= axis.in;
    }
    start += index * area;  // What is left of the index is the channel.

    const std::int64_t end = inside ? Max(valid.first, valid.end) : valid.first;
    const std::int64_t stride = last.stride;
    for (std::int64_t o = 0; o < valid.first; ++o) out[o] = 0;
    for (std::int64_t o = valid.first; o < end; ++o) out[o] = image[start + o * stride];
    for (std::int64_t o = end, size = last.out; o < size; ++o) out[o] = 0;
  }
};

// This runs over Domain(). Each index gathers one run of the image along its last axis, so no two write the same
// element.
struct Col2im {
  ConvolutionGeometry geometry;
  const float* columns;
  float* image;

  Indices Domain() const {
    const std::int64_t run = geometry.axis[geometry.num_axes - 1].in;
    return {geometry.in_channels * geometry.in_area() / run, run * geometry.kernel_area()};
  }

  HOST_DEVICE void operator()(std::int64_t index) const {
    const ConvolutionGeometry::Axis& last = geometry.axis[geometry.num_axes - 1];
    float* __restrict__ out = image + index * last.in;
    for (std::int64_t i = 0, size = last.in; i < size; ++i) out[i] = 0;
    std::int64_t position[ConvolutionGeometry::kMaxAxes];
    for (int a = geometry.num_axes - 2; a >= 0; --a) position[a] = TakeCoordinate(index, geometry.axis[a].in);

    const std::int64_t kernel_area = geometry.kernel_area();
    const std::int64_t out_area = geometry.out_area();
    const std::int64_t stride = last.stride;
    for (std::int64_t cell = 0; cell < kernel_area; cell += last.kernel) {
      const std::int64_t start = RunThatReads(position, cell / last.kernel);
      if (start < 0) continue;
      for (std::int64_t k = 0; k < last.kernel; ++k) {
        const ValidOutputs valid(last, k);
        const float* in = columns + (index * kernel_area + cell + k) * out_area + start;
        for (std::int64_t o = valid.first; o < valid.end; ++o) out[o * stride + valid.shift] += in[o];
      }
    }
  }

  // Returns the first column of the run that reads `position` through the kernel's `cell`, or -1 if none does. Both
  // arguments leave out the last axis.
  HOST_DEVICE std::int64_t RunThatReads(const std::int64_t* position, std::int64_t cell) const {
    std::int64_t start = 0;
    std::int64_t area = geometry.axis[geometry.num_axes - 1].out;
    for (int a = geometry.num_axes - 2; a >= 0; --a) {
      const ConvolutionGeometry::Axis& axis = geometry.axis[a];
      std::int64_t out = position[a] + axis.pad - TakeCoordinate(cell, axis.kernel) * axis.dilation;
      if (out < 0 || TakeCoordinate(out, axis.stride) != 0 || out >= axis.out) return -1;
      start += out * area;
      area *= axis.out;
    }
    return start;
  }
};

}  // namespace framework
