// The kernels of CenterLoss.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// The formula for LossSum, with a term for each element of the features.
struct DistanceFromCentre {
  const float* x;
  const float* centres;
  ClassLabels labels;
  std::int64_t features;

  HOST_DEVICE float Derivative(std::int64_t i) const {
    std::int64_t item = i;
    const std::int64_t feature = TakeCoordinate(item, features);
    const std::int64_t label = labels.At(item);
    return label < 0 ? 0 : x[i] - centres[label * features + feature];
  }
  HOST_DEVICE Term At(std::int64_t i) const {
    const float difference = Derivative(i);
    return {difference * difference / 2};
  }
};

// Runs over Indices, one for each element of the features. The first item of each class does the work of all of them.
struct CentreGradient {
  DistanceFromCentre distance;
  std::int64_t items;
  float* gradient;

  HOST_DEVICE void operator()(std::int64_t item) const {
    const std::int64_t feature = TakeCoordinate(item, distance.features);
    const std::int64_t label = distance.labels.At(item);
    if (label < 0) return;
    float sum = 0;
    float members = 0;
    for (std::int64_t other = 0; other < items; ++other) {
      if (distance.labels.At(other) != label) continue;
      if (other < item) return;
      sum -= distance.Derivative(other * distance.features + feature);
      ++members;
    }
    gradient[label * distance.features + feature] += sum / (1 + members);
  }
};

}  // namespace framework
