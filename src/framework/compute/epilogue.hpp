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
  // The residual is added after the activation. The CPU's methods for fp32 are never asked for that.
  bool residual_comes_last = false;

  bool empty() const { return bias == nullptr && residual == nullptr && activation.is_identity(); }

  // `extent` is that of the arrays in memory, around the axis that the bias runs along. `from` may be `y`.
  void Apply(Device device, const Extent& extent, Buffer& from, Buffer& y) const;
};

// The arrays of the epilogue's backward pass. All but `y` may be null.
struct EpilogueGradients {
  Buffer* y = nullptr;
  Buffer* second_y = nullptr;           // This is the gradient from another consumer of y. It is added to the first.
  Buffer* before_activation = nullptr;  // This receives the result, and may be `y`.
  float* bias = nullptr;                // Each channel's sum of the result is added to this.
  float* sums = nullptr;                // The same sums overwrite this.
};

// Computes the gradient before the activation. `seen` holds the activation's input or output, whichever its derivative
// reads.
void EpilogueBackward(Device device, const Extent& extent, const Activation& activation, const Blob& seen,
                      const EpilogueGradients& gradients, Workspace& workspace);

}  // namespace framework
