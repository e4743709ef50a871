// The weights and bias with which a convolution also does the work of the normalisation and affine map after it.
#pragma once

#include "framework/kit/role.hpp"
#include "framework/kit/weight_cache.hpp"

namespace framework {

class FoldedParameters {
 public:
  // Folds again if a parameter has changed. With `only_scales`, weights() has just the factor of each filter.
  void Update(Device device, const ConvolutionRole& convolution, const NormalizationRole& normalization,
              const ChannelAffineRole& affine, bool only_scales);

  Blob& weights() { return weights_; }
  Blob& bias() { return bias_; }

 private:
  Blob weights_;
  Blob bias_;
  Derivation derivation_;
};

}  // namespace framework
