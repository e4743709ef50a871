// The kernels of Normalize.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/math.hpp"

namespace framework {

// Says which elements share a norm, and which share a scale.
struct NormalizeShape {
  Extent extent;  // items x channels x positions
  bool whole_items;
  bool one_scale;
  bool sums_magnitudes = false;  // The norm is L1, and not L2.

  HOST_DEVICE Lines lines() const {
    return {whole_items ? Extent{extent.outer, extent.channels * extent.inner, 1} : extent};
  }
  // `scales` is null if the layer has none.
  HOST_DEVICE float ScaleAt(const float* scales, std::int64_t index_in_line) const {
    if (scales == nullptr) return 1;
    if (whole_items) TakeCoordinate(index_in_line, extent.inner);
    return scales[one_scale ? 0 : index_in_line];
  }
  HOST_DEVICE std::int64_t LineOf(std::int64_t element) const {
    const std::int64_t position = TakeCoordinate(element, extent.inner);
    TakeCoordinate(element, extent.channels);
    return whole_items ? element : element * extent.inner + position;
  }
};

// Runs over Lines, one for each norm. `y` may be `x`.
struct Normalize {
  NormalizeShape shape;
  float eps;
  const float* x;
  const float* scale;
  float* inverse_norms;
  float* y;
  float* norms = nullptr;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    double terms = 0;  // The sum is a double, because a whole item can be a long line.
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float value = x[line.At(k)];
      terms += shape.sums_magnitudes ? fabsf(value) : value * value;
    }
    const float sum = team.Sum(static_cast<float>(terms)) + eps;
    const float inverse = 1 / (shape.sums_magnitudes ? sum : sqrtf(sum));
    if (team.rank() == 0 && norms != nullptr) norms[line.index] = 1 / inverse;
    if (team.rank() == 0) inverse_norms[line.index] = inverse;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      y[line.At(k)] = x[line.At(k)] * inverse * shape.ScaleAt(scale, k);
    }
  }
};

// Runs over Lines, one for each norm.
struct NormalizeGradient {
  NormalizeShape shape;
  const float* x;
  const float* scale;
  const float* inverse_norms;
  const float* dy;
  float* dx;
  const float* d_norms = nullptr;
  bool divides = true;  // If false, the gradient is the true one times the norm.

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const auto scaled_dy = [&](std::int64_t k) { return shape.ScaleAt(scale, k) * dy[line.At(k)]; };
    double dot = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) dot += scaled_dy(k) * x[line.At(k)];
    const float inverse = inverse_norms[line.index];
    // This is the gradient with respect to the norm, negated and multiplied by the norm.
    const float through_norm =
        team.Sum(static_cast<float>(dot)) * inverse - (d_norms != nullptr ? d_norms[line.index] / inverse : 0);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float derivative = shape.sums_magnitudes ? Sign(x[line.At(k)]) : x[line.At(k)] * inverse;
      dx[line.At(k)] = (scaled_dy(k) - derivative * through_norm) * (divides ? inverse : 1);
    }
  }
};

// Supplies the terms of the scales' gradient to Total, with a channel for each scale.
struct NormalizeScaleGradient {
  NormalizeShape shape;
  const float* x;
  const float* inverse_norms;
  const float* dy;
  float* gradient;

  HOST_DEVICE Term At(std::int64_t i) const { return {dy[i] * x[i] * inverse_norms[shape.LineOf(i)]}; }
  HOST_DEVICE void Finish(std::int64_t channel, double sum, double /*unused*/) const {
    gradient[channel] += static_cast<float>(sum);
  }
};

}  // namespace framework
