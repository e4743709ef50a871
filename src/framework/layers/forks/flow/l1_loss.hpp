// The formula of L1Loss, for LossSum.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/math.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// There is a term for each position. A difference that is NaN marks a value without ground truth.
struct FlowError {
  const float* x;
  const float* target;  // Null stands for zeros.
  Lines positions;
  bool takes_lengths;  // A term is the length of the position's differences, and not the sum of their magnitudes.
  float square_share;  // Each square counts this much towards a length.
  float eps;
  float plateau;

  HOST_DEVICE float Difference(std::int64_t i) const { return x[i] - (target != nullptr ? target[i] : 0); }
  HOST_DEVICE float Squares(const Line& line) const {
    float sum = 0;
    for (std::int64_t k = 0; k < line.length; ++k) {
      const float d = Difference(line.At(k));
      sum += std::isnan(d) ? 0 : square_share * d * d;
    }
    return sum < plateau * plateau ? 0 : sum;
  }

  HOST_DEVICE Term At(std::int64_t position) const {
    const Line line = positions.LineAt(position);
    float magnitudes = 0;
    float valid = 0;
    for (std::int64_t k = 0; k < line.length; ++k) {
      const float d = Difference(line.At(k));
      valid += std::isnan(d) ? 0 : 1;
      magnitudes += fabsf(d) >= plateau ? fabsf(d) : 0;
    }
    return {takes_lengths ? sqrtf(Squares(line) + eps) : magnitudes, valid / static_cast<float>(line.length)};
  }

  HOST_DEVICE float Derivative(std::int64_t i) const {
    const float d = Difference(i);
    if (std::isnan(d)) return 0;
    if (!takes_lengths) return fabsf(d) >= plateau ? Sign(d) : 0;
    const std::int64_t inner = TakeCoordinate(i, positions.extent.inner);
    TakeCoordinate(i, positions.extent.channels);
    const float squares = Squares(positions.LineAt(i * positions.extent.inner + inner));
    return squares == 0 ? 0 : square_share * d / sqrtf(squares + eps);
  }
};

}  // namespace framework
