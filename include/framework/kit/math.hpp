// Functions that several kernels share.
#pragma once

#include <cmath>
#include <numbers>

#include "framework/kit/portable.hpp"

namespace framework {

// Returns 1 / x to within two units in the last place. On a GPU that is one instruction, where an exactly rounded
// division takes about ten. A denormal counts as 0.
HOST_DEVICE float Reciprocal(float x) {
#ifdef __CUDA_ARCH__
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
  return reciprocal;
#else
  return 1 / x;
#endif
}

// Returns e^x. On a GPU that is two instructions, and within 2 + 1.2 |x| units in the last place, which suits functions
// that level off as |x| grows.
HOST_DEVICE float Exponential(float x) {
#ifdef __CUDA_ARCH__
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * std::numbers::log2e_v<float>));
  return power;
#else
  return expf(x);
#endif
}

// Where the exponential overflows, the result is 0, which is right.
HOST_DEVICE float Logistic(float x) { return Reciprocal(1 + Exponential(-x)); }

// Returns the derivative of |x|.
HOST_DEVICE float Sign(float x) { return x > 0 ? 1.F : x < 0 ? -1.F : 0.F; }

}  // namespace framework
