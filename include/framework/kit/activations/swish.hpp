// y = x sigmoid(beta x). Ramachandran et al., 2017.
#pragma once

#include "framework/kit/math.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Swish {
  static constexpr char kLayerType[] = "Swish";
  static constexpr bool kIsCommon = true;

  float beta;

  static Swish From(const auto& layer) { return {layer.param().swish_param().beta()}; }

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return x * Logistic(beta * x); }
  HOST_DEVICE float Derivative(float x) const {
    const float gate = Logistic(beta * x);
    return gate + beta * x * (gate * (1 - gate));
  }
};

}  // namespace framework::activations
