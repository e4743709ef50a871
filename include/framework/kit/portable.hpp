// What code that is compiled for both the CPU and the GPU needs.
#pragma once

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ __forceinline__
#else
#define HOST_DEVICE inline __attribute__((always_inline))
#endif

// This marks a long function that kernels call in many places, so that one copy of it serves them all.
#ifdef __CUDACC__
#define HOST_DEVICE_OUT_OF_LINE __host__ __device__ __noinline__
#else
#define HOST_DEVICE_OUT_OF_LINE __attribute__((noinline))
#endif

// This goes before a loop over lanes. GCC vectorises such a loop only if it has not unrolled it first.
#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#elif !defined(__clang__) && !defined(__CUDACC__)
#define UNROLL _Pragma("GCC unroll 1")
#else
#define UNROLL
#endif

#include <cstdint>

namespace framework {

// The build defines these macros, as 0 or 1. Code under `if constexpr (kWithCuda)` may call what gpu/ only declares.
inline constexpr bool kWithCuda = FRAMEWORK_WITH_CUDA;
inline constexpr bool kWithCudnn = FRAMEWORK_WITH_CUDNN;
inline constexpr bool kWithOnednn = FRAMEWORK_WITH_ONEDNN;

template <class T>
HOST_DEVICE constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
HOST_DEVICE constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

// The dividend must not be negative, and the divisor has to be positive.
template <class T>
HOST_DEVICE constexpr T CeilDiv(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

// Splits the fastest-varying coordinate off a flat index: returns index % size, and leaves index / size.
HOST_DEVICE std::int64_t TakeCoordinate(std::int64_t& index, std::int64_t size) {
  // A GPU divides 64-bit numbers several times more slowly than 32-bit ones.
  const std::int64_t rest =
      ((index | size) >> 32) == 0 ? static_cast<std::uint32_t>(index) / static_cast<std::uint32_t>(size) : index / size;
  const std::int64_t coordinate = index - rest * size;
  index = rest;
  return coordinate;
}

}  // namespace framework
