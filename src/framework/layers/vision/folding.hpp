// The weights and bias with which a convolution also does the work of the BatchNorm and Scale after it.
#pragma once

#include "framework/compute/weight_cache.hpp"
#include "framework/layer.hpp"

namespace framework {

class FoldedParameters {
 public:
  // Folds again if a parameter has changed. `scale` may be null.
  void Update(Device device, const Layer& convolution, const Layer& batch_norm, const Layer* scale);

  Blob& weights() { return weights_; }
  Blob& bias() { return bias_; }

 private:
  Blob weights_;
  Blob bias_;
  Derivation derivation_;
};

}  // namespace framework
