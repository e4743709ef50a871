// A ReLU that stops at 6. Krizhevsky, 2010.
#pragma once

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Relu6 {
  static constexpr char kLayerType[] = "ReLU6";
  static constexpr bool kIsCommon = true;

  float negative_slope;

  // Some forks read the slope from relu_param.
  static Relu6 From(const auto& layer) {
    const auto& param = layer.param();
    return {param.has_relu6_param() ? param.relu6_param().negative_slope() : param.relu_param().negative_slope()};
  }

  HOST_DEVICE Reads backward_reads() const { return negative_slope >= 0 ? Reads::kTop : Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return Min(Max(x, 0.F), 6.F) + negative_slope * Min(x, 0.F); }
  HOST_DEVICE float Derivative(float x_or_y) const { return x_or_y <= 0 ? negative_slope : x_or_y < 6 ? 1 : 0; }
};

}  // namespace framework::activations
