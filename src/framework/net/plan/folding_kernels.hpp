// A normalisation with stored statistics and an affine map, as a change to the parameters of the convolution before
// them.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/portable.hpp"

namespace framework {

// This runs over Indices, one for each weight. `weights`, `bias`, `gamma` and `beta` may be null.
struct FoldNormalization {
  const float* weights;
  const float* bias;
  std::int64_t filter_size;
  const float* mean_sum;
  const float* variance_sum;
  const float* weight_sum;
  bool stores_inverse_deviation;
  float eps;
  const float* gamma;
  const float* beta;
  float* folded_weights;
  float* folded_bias;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t filter = i;
    const bool is_first = TakeCoordinate(filter, filter_size) == 0;
    const float share = *weight_sum == 0 ? 0 : 1 / *weight_sum;
    const float spread = share * variance_sum[filter];
    const float scale = gamma != nullptr ? gamma[filter] : 1;
    const float gain = stores_inverse_deviation ? scale * spread : scale / sqrtf(spread + eps);
    folded_weights[i] = weights != nullptr ? gain * weights[i] : gain;
    if (!is_first) return;
    const float centred = (bias != nullptr ? bias[filter] : 0) - share * mean_sum[filter];
    folded_bias[filter] = gain * centred + (beta != nullptr ? beta[filter] : 0);
  }
};

}  // namespace framework
