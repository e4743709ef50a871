// The kernels that LossSum launches. Both are templates on the formula of a loss, which is a struct with two members:
//
//   Term At(int64_t term) const;              // The term's value, and the number of valid positions that it covers.
//   float Derivative(int64_t element) const;  // The derivative of the sum of all terms with respect to one input.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// Supplies the formula's terms to Total. It stores the loss, and the divisor for the backward pass.
template <class Formula>
struct FormulaTerms {
  Formula formula;
  LossDivisor divisor;
  float* loss;
  float* divided_by;

  HOST_DEVICE Term At(std::int64_t term) const { return formula.At(term); }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double valid) const {
    *divided_by = divisor.Given(valid);
    *loss = static_cast<float>(sum / AtLeastOne(*divided_by));
  }
};

// Runs over Indices, one for each element of the bottom.
template <class Formula>
struct FormulaGradient {
  Formula formula;
  const float* loss_weight;
  const float* divided_by;
  float* dx;

  HOST_DEVICE void operator()(std::int64_t i) const {
    dx[i] = *loss_weight / AtLeastOne(*divided_by) * formula.Derivative(i);
  }
};

}  // namespace framework
