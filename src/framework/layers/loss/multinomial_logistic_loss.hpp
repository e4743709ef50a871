// The formula of MultinomialLogisticLoss, for LossSum.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"
#include "framework/layers/loss/loss_functions.hpp"

namespace framework {

// -log x[label], for x that are probabilities already.
struct NegativeLog : LabelledRows {
  HOST_DEVICE Term At(std::int64_t i) const { return {IsLabel(i) ? -logf(Floored(x[i])) : 0}; }
  HOST_DEVICE float Slope(std::int64_t i) const { return IsLabel(i) ? -1 / Floored(x[i]) : 0; }
};

}  // namespace framework
