// Batch normalisation on either device, with all that usually follows it:
//
//   y = activation(scale (x - mean) / sqrt(variance + eps) + shift + residual)
#pragma once

#include <cstdint>

#include "framework/blob.hpp"
#include "framework/compute/batch_norm_kernels.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/role.hpp"
#include "framework/kit/weight_cache.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {

// Everything but the normalisation is optional.
struct BatchNormProblem {
  NormalizationRole normalization;
  ChannelAffineRole affine;
  bool adds_residual = false;
  Activation activation;
  bool needs_backward = true;

  bool BackwardReadsInput() const;
  bool BackwardReadsResidual() const { return adds_residual && !activation.relu(); }
  // Returns the size of the mask that the forward pass saves. A ReLU needs one if its derivative does not follow from
  // x.
  std::int64_t MaskBytes(Device device, const Blob& x) const;
};

// The gradients of one backward pass. All but `y` may be null, and `x` may be `y`.
struct BatchNormGradients {
  Buffer* y = nullptr;
  Buffer* second_y = nullptr;  // This is the gradient from another consumer of y. It is added to the first.
  Buffer* x = nullptr;
  Buffer* residual = nullptr;
};

RunningSums RunningSumsOf(Device device, const NormalizationRole& role, double values_per_channel);

// It keeps what a forward pass saves for the backward pass. All the arrays have the format of x.
class BatchNormalizer {
 public:
  void Forward(Device device, const BatchNormProblem& problem, Workspace& workspace, const Blob& x,
               const Blob* residual, Blob& y);
  void Backward(Device device, const BatchNormProblem& problem, Workspace& workspace, const Blob& x,
                const Blob* residual, const BatchNormGradients& gradients);

  // Forward starts with these: it finds the moments of x, and from them the map that normalises it.
  void FindMoments(Device device, const NormalizationRole& role, Workspace& workspace, const Blob& x);
  Normalization NormalizationOn(Device device, const ChannelAffineRole& affine) const;

 private:
  template <class T, class Derivative>
  void LaunchBackward(Device device, const BatchNormProblem& problem, Workspace& workspace, const Blob& x,
                      const BatchNormGradients& gradients, const Derivative& derivative);

  Blob moments_;  // Each row is a ChannelMoments.
  Derivation stored_moments_;
  Array<GradientMoments> gradient_moments_;
  Array<std::uint8_t> mask_;
};

}  // namespace framework
