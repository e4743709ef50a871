// y = x, held between two bounds. The gradient passes at both bounds.
#pragma once

#include "framework/kit/portable.hpp"
#include "framework/traits.hpp"

namespace framework::activations {

struct Clip {
  static constexpr char kLayerType[] = "Clip";

  float low;
  float high;

  static Clip From(const auto& layer) {
    const auto& fields = layer.param().clip_param();
    if (!fields.has_min() || !fields.has_max()) layer.FailField("clip_param", " needs both min and max");
    if (!(fields.min() <= fields.max())) {
      layer.FailField("clip_param.min", " is ", fields.min(), "; use no more than max, ", fields.max());
    }
    return {.low = fields.min(), .high = fields.max()};
  }

  HOST_DEVICE static Reads backward_reads() { return Reads::kBottom; }
  HOST_DEVICE float Value(float x) const { return Min(Max(x, low), high); }
  HOST_DEVICE float Derivative(float x) const { return x >= low && x <= high ? 1 : 0; }
};

}  // namespace framework::activations
