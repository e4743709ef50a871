// Functions that several kernels share.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"

namespace framework {

// Where the exponential overflows, the result is 0, which is right.
HOST_DEVICE float Logistic(float x) { return 1 / (1 + expf(-x)); }

// The derivative of |x|.
HOST_DEVICE float Sign(float x) { return x > 0 ? 1.F : x < 0 ? -1.F : 0.F; }

}  // namespace framework
