// What follows a convolution or a matrix product, in one pass over its result: y = relu(y + residual + bias).
#pragma once

#include <optional>

#include "framework/blob.hpp"

namespace framework {

// Each part is optional.
struct Epilogue {
  Blob* bias = nullptr;
  const Blob* residual = nullptr;
  std::optional<float> negative_slope;  // Of a ReLU.

  bool empty() const { return bias == nullptr && residual == nullptr && !negative_slope; }

  // `extent` is that of `top` in memory, around the axis that the bias runs along.
  void Forward(Device device, const Extent& extent, Blob& top) const;
  // Turns the top's diff into the gradient before the ReLU, whose slope must not be negative, and adds to the bias's.
  void Backward(Device device, const Extent& extent, Blob& top, Workspace& workspace) const;
};

}  // namespace framework
