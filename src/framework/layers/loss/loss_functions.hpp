// Scalar functions that several losses share.
#pragma once

#include <cmath>

#include "framework/kit/lanes.hpp"

namespace framework {

// d^2 / 2 up to |d| = 1, and a straight line beyond. Girshick, 2015.
HOST_DEVICE float SmoothL1(float d) { return fabsf(d) < 1 ? d * d / 2 : fabsf(d) - 0.5F; }
HOST_DEVICE float SmoothL1Slope(float d) { return Min(Max(d, -1.F), 1.F); }

// -t log p - (1 - t) log (1 - p) with p the logistic function of x, in a form that cannot overflow.
HOST_DEVICE float LogisticLoss(float x, float t) { return x * ((x > 0 ? 1.F : 0.F) - t) + log1pf(expf(-fabsf(x))); }

// Caffe's floor under a probability whose logarithm is taken. A NaN stays one.
HOST_DEVICE float Floored(float probability) { return Max(probability, 1e-20F); }

}  // namespace framework
