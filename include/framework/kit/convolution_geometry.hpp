// The sizes of one convolution, shared by every routine that computes it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "framework/kit/portable.hpp"

namespace framework {

// x is (batch, in_channels, in...), w is (out_channels, in_channels / groups, kernel...), y is (batch, out_channels,
// out...). A deconvolution has the geometry of the convolution whose gradient it is.
struct ConvolutionGeometry {
  static constexpr int kMaxAxes = 10;

  struct Axis {
    std::int64_t in = 1;
    std::int64_t out = 1;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t pad = 0;
    std::int64_t dilation = 1;

    bool operator==(const Axis&) const = default;
  };

  std::int64_t batch = 0;
  std::int64_t in_channels = 0;
  std::int64_t out_channels = 0;
  std::int64_t groups = 1;
  int num_axes = 1;  // A convolution without spatial axes is given one of size 1.
  Axis axis[kMaxAxes];

  HOST_DEVICE std::int64_t Product(std::int64_t Axis::* size) const {
    std::int64_t product = 1;
    for (int i = 0; i < num_axes; ++i) product *= axis[i].*size;
    return product;
  }
  HOST_DEVICE std::int64_t in_area() const { return Product(&Axis::in); }
  HOST_DEVICE std::int64_t out_area() const { return Product(&Axis::out); }
  HOST_DEVICE std::int64_t kernel_area() const { return Product(&Axis::kernel); }
  std::int64_t filter_size() const { return in_channels / groups * kernel_area(); }
  // In a pointwise convolution, each output pixel depends only on the input pixel at the same position.
  bool IsPointwise() const {
    return std::all_of(axis, axis + num_axes,
                       [](const Axis& a) { return a.kernel == 1 && a.stride == 1 && a.pad == 0; });
  }

  bool operator==(const ConvolutionGeometry&) const = default;
};

enum class ConvolutionPass : std::uint8_t {
  kForward,  // Computes y from x and w.
  kData,     // Computes the gradient of x from w and the gradient of y.
  kFilter,   // Computes the gradient of w from x and the gradient of y.
};

}  // namespace framework
