// y = x where x > 0, otherwise negative_slope x.
#pragma once

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Relu {
  static constexpr char kLayerType[] = "ReLU";
  static constexpr bool kIsCommon = true;

  float negative_slope;

  static Relu From(const auto& layer) { return {layer.param().relu_param().negative_slope()}; }

  // Unless the slope flips the sign, y tells which side x was on, and the layer can overwrite its input.
  HOST_DEVICE Reads backward_reads() const { return negative_slope >= 0 ? Reads::kTop : Reads::kBottom; }
  // `x` is a float, or a vector of them on the CPU. Adding 0 turns -0 into 0.
  template <class Floats>
  HOST_DEVICE Floats Value(Floats x) const {
    return x > 0 ? x : x * negative_slope + 0.F;
  }
  HOST_DEVICE float Derivative(float x_or_y) const { return x_or_y > 0 ? 1 : negative_slope; }
};

}  // namespace framework::activations
