// Scalar functions that several losses share.
#pragma once

#include <cmath>

#include "framework/kit/lanes.hpp"

namespace framework {

// Returns d^2 / 2 up to |d| = 1, and |d| - 1/2 beyond (Girshick, 2015).
HOST_DEVICE float SmoothL1(float d) { return fabsf(d) < 1 ? d * d / 2 : fabsf(d) - 0.5F; }
HOST_DEVICE float SmoothL1Derivative(float d) { return Min(Max(d, -1.F), 1.F); }

// Returns -t log p - (1 - t) log (1 - p) for p = sigmoid(x), in a form that cannot overflow.
HOST_DEVICE float LogisticLoss(float x, float t) { return x * ((x > 0 ? 1.F : 0.F) - t) + log1pf(expf(-fabsf(x))); }

// Applies Caffe's lower bound to a probability before its logarithm is taken. A NaN stays NaN.
HOST_DEVICE float ClampProbability(float probability) { return Max(probability, 1e-20F); }

}  // namespace framework
