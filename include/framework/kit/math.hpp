// Functions that several kernels share.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"

namespace framework {

// Returns 1 / x to within two units in the last place. On a GPU that is one instruction, where an exactly rounded
// division takes about ten.
HOST_DEVICE float Reciprocal(float x) {
#ifdef __CUDA_ARCH__
  return __fdividef(1, x);
#else
  return 1 / x;
#endif
}

// Where the exponential overflows, the result is 0, which is right.
HOST_DEVICE float Logistic(float x) { return Reciprocal(1 + expf(-x)); }

// Returns the derivative of |x|.
HOST_DEVICE float Sign(float x) { return x > 0 ? 1.F : x < 0 ? -1.F : 0.F; }

}  // namespace framework
