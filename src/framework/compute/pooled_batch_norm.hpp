// Batch normalisation, a ReLU and max pooling, as they follow a net's first convolution.
//
// The first two keep or reverse the order of each channel's values. So the pooling can come first, and the large blob
// is never normalised. Only the chosen cells get a gradient from above, so the backward pass sums over those alone.
#pragma once

#include <cstdint>

#include "framework/compute/batch_norm.hpp"

namespace framework {

// The problem has batch statistics and no residual. The ReLU's slope is not negative.
class PooledBatchNormalizer {
 public:
  PooledBatchNormalizer(const BatchNormProblem& problem, const activations::Relu& relu,
                        const HalvingPoolingRole& pooling)
      : problem_(problem), relu_(relu), pooling_(pooling) {}

  void Forward(Device device, Workspace& workspace, const Blob& x, Blob& y);
  void Backward(Device device, Workspace& workspace, const Blob& x, const BatchNormGradients& gradients);

 private:
  BatchNormProblem problem_;
  activations::Relu relu_;
  HalvingPoolingRole pooling_;
  BatchNormalizer normalizer_;
  Blob chosen_x_;
  Array<std::uint8_t> chosen_;
  Array<GradientMoments> gradient_moments_;
  Array<float> terms_;
};

}  // namespace framework
