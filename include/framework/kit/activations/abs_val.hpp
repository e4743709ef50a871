// y = |x|.
#pragma once

#include <cmath>

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct AbsVal {
  static constexpr char kLayerType[] = "AbsVal";

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE static float Value(float x) { return fabsf(x); }
  HOST_DEVICE static float Derivative(float x) { return Sign(x); }
};

}  // namespace framework::activations
