// y = x / 6 + 1 / 2, held between 0 and 1. Howard et al., 2019.
#pragma once

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct HardSigmoid {
  static constexpr char kLayerType[] = "HardSigmoid";

  HOST_DEVICE static Reads backward_reads() { return Reads::kTop; }
  HOST_DEVICE static float Value(float x) { return x <= -3 ? 0 : x >= 3 ? 1 : x * (1.F / 6) + 0.5F; }
  HOST_DEVICE static float Derivative(float y) { return y > 0 && y < 1 ? 1.F / 6 : 0; }
};

}  // namespace framework::activations
