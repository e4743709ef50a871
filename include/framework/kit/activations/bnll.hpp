// y = log(1 + e^x), which is also called softplus.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Bnll {
  static constexpr char kLayerType[] = "BNLL";

  HOST_DEVICE static Reads backward_reads() { return Reads::kTop; }
  HOST_DEVICE static float Value(float x) { return Max(x, 0.F) + log1pf(expf(-fabsf(x))); }
  HOST_DEVICE static float Derivative(float y) { return -expm1f(-y); }
};

}  // namespace framework::activations
