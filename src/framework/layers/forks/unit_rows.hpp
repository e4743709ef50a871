// Scales each row of a matrix of weights to length 1, in place, as the layers for face recognition do before a pass.
#pragma once

#include "framework/blob.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/launch.hpp"
#include "framework/layers/forks/normalize.hpp"

namespace framework {

class UnitRows {
 public:
  // `eps` is added to each row's sum of squares.
  void Apply(Device device, Blob& weights, float eps) {
    const NormalizeShape shape{.extent = {weights.num(), weights.count(1), 1}, .whole_items = false, .one_scale = true};
    inverse_norms_.Resize(weights.num());
    float* values = weights.mutable_data(device);
    Launch(device, shape.lines(), Normalize{shape, eps, values, nullptr, inverse_norms_.Overwrite(device), values});
  }

 private:
  Array<float> inverse_norms_;
};

}  // namespace framework
