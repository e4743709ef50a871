// The kernels of CRNN. Both run over Indices.
#pragma once

#include <cstdint>

#include "framework/kit/activation.hpp"

namespace framework::darknet {

// Computes f(first) + f(second) + plain. The last two may be null.
struct SumActivated {
  Activation activation;
  const float* first;
  const float* second;
  const float* plain;
  float* sum;

  HOST_DEVICE void operator()(std::int64_t i) const {
    sum[i] = activation.Value(first[i]) + (second != nullptr ? activation.Value(second[i]) : 0) +
             LoadIfPresent<1>(plain, i)[0];
  }
};

struct ActivatedTermGradient {
  Activation activation;
  const float* term;
  const float* sum_gradient;
  float* term_gradient;

  HOST_DEVICE void operator()(std::int64_t i) const {
    term_gradient[i] = sum_gradient[i] * activation.DerivativeAt(term[i]);
  }
};

}  // namespace framework::darknet
