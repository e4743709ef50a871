// A pointwise convolution that adds channels, and the batch normalisation after it, without a pass over the wide blob
// between them. The statistics of that blob follow from those of the narrow x, so it is never stored.
//
// Here x is M pixels by C channels, with the mean u and the covariance S, and W is K by C. A vector before a matrix
// scales its rows, and `.` is the dot product of two rows:
//
//   r = 1 / sqrt(W S . W + eps)     a = gamma r     z = x (a W)' + beta - (a W) u
//
// With g the gradient of z:
//
//   dbeta = sum of g's rows     G = g'x - dbeta u'     dgamma = r (G . W)     dW = a (G - r dgamma W S)
//   Q = -W' (a r dgamma / M) W                         dx = g (a W) + (x - u) Q - dbeta' (a W) / M
#pragma once

#include "framework/blob.hpp"
#include "framework/compute/convolution/convolver.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/role.hpp"

namespace framework {

// The blobs are channels-last bf16. In fp16, Q would underflow, and fp32 would lose digits in S.
class NormalizedWidening {
 public:
  NormalizedWidening(const ConvolutionRole& convolution, const NormalizationRole& normalization,
                     const ChannelAffineRole& affine)
      : convolution_(convolution), normalization_(normalization), affine_(affine) {}

  // Computes y = activation(z + residual) with those two from `epilogue`, and adds to the running sums.
  void Forward(const ConvolutionProblem& problem, const Blob& x, Epilogue epilogue, Buffer& y);

  // The caller puts dbeta here before it calls Backward.
  float* g_sums(Device device) { return g_sums_.Overwrite(device); }
  // Adds to the gradients of the parameters that learn, and overwrites the diff of x if `propagate_down`.
  void Backward(const ConvolutionProblem& problem, Buffer& g, bool propagate_down, Blob& x);

 private:
  void Resize(const ConvolutionGeometry& geometry);

  ConvolutionRole convolution_;
  NormalizationRole normalization_;
  ChannelAffineRole affine_;

  Array<float> x_mean_;
  Array<float> spread_;  // W S
  Array<float> inverse_deviations_;
  Blob folded_;  // a W
  Array<BFloat16> narrow_folded_;
  Blob shift_;
  Convolver to_y_;

  Array<float> g_sums_;
  Blob feedback_;  // Q
  Blob offset_;
  Convolver to_dx_;
};

}  // namespace framework
