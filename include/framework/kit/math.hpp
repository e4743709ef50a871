// Functions that several kernels share.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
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

// Returns e^x, for functions that level off as |x| grows. On a GPU that is two instructions, and within 2 + 1.2 |x|
// units in the last place. On the CPU it is within two, and has no branch, so that loops over it are vectorised. There
// it is 0 below -87 and infinite above 88.
HOST_DEVICE float Exponential(float x) {
#ifdef __CUDA_ARCH__
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * std::numbers::log2e_v<float>));
  return power;
#else
  // With x = n log(2) + r, e^x is 2^n e^r. Adding kRounder leaves the nearest integer in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kLog2High = 0x1.62e4p-1F;  // Its product with any n is exact.
  constexpr auto kLog2Low = static_cast<float>(std::numbers::ln2 - kLog2High);
  const float shifted = x * std::numbers::log2e_v<float> + kRounder;
  const float n = shifted - kRounder;
  const float r = x - n * kLog2High - n * kLog2Low;
  const float series =
      1 + r * (1 + r * (0.5F + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)))))));
  const float power = series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23);
  return x > 88 ? INFINITY : x < -87 ? 0 : power;
#endif
}

// Returns 1 / (1 + e^-x). Where the exponential overflows, the result is 0, which is right.
HOST_DEVICE float Logistic(float x) {
#ifdef __CUDA_ARCH__
  return Reciprocal(1 + Exponential(-x));
#else
  // Comparing the bits holds x within the limit in two instructions, where comparing floats takes four.
  constexpr float kLimit = 87;
  const std::int32_t at_most = std::min(std::bit_cast<std::int32_t>(x), std::bit_cast<std::int32_t>(kLimit));
  const auto held =
      std::bit_cast<float>(std::min(static_cast<std::uint32_t>(at_most), std::bit_cast<std::uint32_t>(-kLimit)));
  // e^-x is 2^n 2^-r, and Padé's approximant to 2^-r is down / up. So one division serves both fractions.
  constexpr float kRounder = 0x1.8p23F + 127;
  constexpr double kLog2 = std::numbers::ln2;
  const float shifted = kRounder - held * std::numbers::log2e_v<float>;
  const float r = held * std::numbers::log2e_v<float> + (shifted - kRounder);
  const float even = static_cast<float>(120 / (kLog2 * kLog2 * kLog2)) + static_cast<float>(12 / kLog2) * (r * r);
  const float odd = static_cast<float>(60 / (kLog2 * kLog2)) + r * r;
  const float up = even + odd * r;
  const float down = even - odd * r;
  const float y = up / (up + down * std::bit_cast<float>(std::bit_cast<std::uint32_t>(shifted) << 23));
  return std::bit_cast<float>(std::bit_cast<std::int32_t>(y) | -static_cast<std::int32_t>(std::isnan(x)));
#endif
}

// Returns tanh(x). On the CPU it is within six units in the last place, and has no branch.
HOST_DEVICE float HyperbolicTangent(float x) {
#ifdef __CUDA_ARCH__
  return tanhf(x);
#else
  const float square = x * x;
  const float near_zero =
      x + x * square * (-1.F / 3 + square * (2.F / 15 + square * (-17.F / 315 + square * (62.F / 2835))));
  const float magnitude = 1 - 2 / (Exponential(2 * fabsf(x)) + 1);
  return square < 0.1F ? near_zero : copysignf(magnitude, x);
#endif
}

// Returns the derivative of |x|.
HOST_DEVICE float Sign(float x) { return x > 0 ? 1.F : x < 0 ? -1.F : 0.F; }

}  // namespace framework
