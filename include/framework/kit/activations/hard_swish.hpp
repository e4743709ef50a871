// y = x HardSigmoid(x). Howard et al., 2019.
#pragma once

#include "framework/kit/activations/hard_sigmoid.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct HardSwish {
  static constexpr char kLayerType[] = "HardSwish";
  static constexpr bool kIsCommon = true;

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE static float Value(float x) { return x * HardSigmoid::Value(x); }
  HOST_DEVICE static float Derivative(float x) { return x <= -3 ? 0 : x >= 3 ? 1 : x * (1.F / 3) + 0.5F; }
};

}  // namespace framework::activations
