// Conversions between fp32 and the 16-bit element types. They round to the nearest value, and ties to even.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "framework/kit/element_types.hpp"
#include "framework/kit/portable.hpp"

namespace framework {

HOST_DEVICE float FloatFromBits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(bits);
#else
  return std::bit_cast<float>(bits);
#endif
}

HOST_DEVICE std::uint32_t BitsOf(float value) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(value);
#else
  return std::bit_cast<std::uint32_t>(value);
#endif
}

// The CPU meets fp16 only in tests and in copies for the user, so these two are plain rather than fast.
__attribute__((noinline)) inline float WidenOnHost(Float16 value) {
  const int exponent = value.bits >> 10 & 31;
  const int fraction = value.bits & 1023;
  float magnitude = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 1024), Max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (value.bits & 0x8000) != 0 ? -magnitude : magnitude;
}

__attribute__((noinline)) inline Float16 RoundOnHost(float value) {
  constexpr float kLeastOverflow = 65520;
  const float magnitude = std::abs(value);
  int bits = std::isnan(value) ? 0x7FFF : 0x7C00;
  if (magnitude < kLeastOverflow) {
    const int exponent = Max(static_cast<int>(std::bit_cast<std::uint32_t>(magnitude) >> 23) - 127, -14);
    bits = ((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  }
  return {static_cast<std::uint16_t>(std::signbit(value) ? bits | 0x8000 : bits)};
}

// Returns the lower or the upper of two elements that share a word.
template <class T>
HOST_DEVICE float Widen(std::uint32_t pair, bool upper) {
  if constexpr (kDataTypeOf<T> == DataType::kBFloat16) {
    return FloatFromBits(upper ? pair & 0xFFFF0000 : pair << 16);
  } else {
    const auto bits = static_cast<std::uint16_t>(upper ? pair >> 16 : pair);
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return WidenOnHost({bits});
#endif
  }
}

template <class T>
HOST_DEVICE std::uint32_t RoundOne(float value) {
  if constexpr (kDataTypeOf<T> == DataType::kBFloat16) {
    const std::uint32_t bits = BitsOf(value);
    const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    return is_nan ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  } else {
#ifdef __CUDA_ARCH__
    std::uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return RoundOnHost(value).bits;
#endif
  }
}

// Rounds two values, and packs them into one word.
template <class T>
HOST_DEVICE std::uint32_t RoundPair(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  std::uint32_t pair;
  if constexpr (kDataTypeOf<T> == DataType::kBFloat16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  return RoundOne<T>(high) << 16 | RoundOne<T>(low);
#endif
}

}  // namespace framework
