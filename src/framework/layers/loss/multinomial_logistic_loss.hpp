// The formula of MultinomialLogisticLoss, for LossSum.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"
#include "framework/layers/loss/loss_functions.hpp"

namespace framework {

// Each item has the term -log x[label].
struct NegativeLogLikelihood : LabelledRows {
  HOST_DEVICE Term At(std::int64_t i) const { return {IsLabel(i) ? -logf(ClampProbability(x[i])) : 0}; }
  HOST_DEVICE float Derivative(std::int64_t i) const { return IsLabel(i) ? -1 / ClampProbability(x[i]) : 0; }
};

}  // namespace framework
