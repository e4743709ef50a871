// What follows a convolution or a matrix product, in one pass over its result: y = activation(y + bias + residual).
#pragma once

#include "framework/blob.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/activation.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {

// Each part is optional.
struct Epilogue {
  const Blob* bias = nullptr;
  const Blob* residual = nullptr;
  Activation activation;

  bool empty() const { return bias == nullptr && residual == nullptr && activation.is_identity(); }

  // `extent` is that of the arrays in memory, around the axis that the bias runs along. `from` may be `y`.
  void Apply(Device device, const Extent& extent, Buffer& from, Buffer& y) const;
};

// Turns the top's diff into the gradient before the activation, and adds that to `bias_gradient` unless it is null.
// `seen` holds the activation's input or output, whichever its derivative reads.
void EpilogueBackward(Device device, const Extent& extent, const Activation& activation, const Blob& seen, Blob& top,
                      float* bias_gradient, Workspace& workspace);

}  // namespace framework
