// y = x where x > 0, otherwise negative_slope x.
#pragma once

#include "framework/layers/activation/elementwise_kernels.hpp"

namespace framework {

struct Relu {
  float negative_slope;

  // Unless the slope flips the sign, y tells which side x was on, and the layer can overwrite its input.
  Reads backward_reads() const { return negative_slope >= 0 ? Reads::kTop : Reads::kBottom; }

  HOST_DEVICE float Value(float x) const { return Max(x, 0.F) + negative_slope * Min(x, 0.F); }
  HOST_DEVICE float Slope(float seen) const { return seen > 0 ? 1 : negative_slope; }
};

}  // namespace framework
