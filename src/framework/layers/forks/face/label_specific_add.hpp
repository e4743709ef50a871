// The kernel of LabelSpecificAdd.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/layers/loss/labels.hpp"

namespace framework {

// Runs over Indices, one for each score. The bias is base + (1 + gamma t)^power - 1 in pass t, within its bounds.
struct AddMargin {
  LabelledRows scores;
  const std::int64_t* pass;
  float first_pass;
  float base;
  float gamma;
  float power;
  float low;
  float high;
  float* y;
  float* reported_bias;  // It may be null.

  HOST_DEVICE float Bias() const {
    return Min(Max(base + (powf(1 + gamma * (first_pass + static_cast<float>(*pass)), power) - 1), low), high);
  }
  HOST_DEVICE void operator()(std::int64_t i) const {
    const float x = scores.x[i];
    y[i] = scores.IsLabel(i) && x > -Bias() ? x + Bias() : x;
    if (i == 0 && reported_bias != nullptr) *reported_bias = Bias();
  }
};

}  // namespace framework
