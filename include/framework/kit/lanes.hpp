// Loads and stores of several elements at once. Arithmetic is always in fp32.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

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

// Rounds two values to the nearest bf16, ties to even, and packs them into one word.
HOST_DEVICE std::uint32_t RoundPair(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  const auto round = [](std::uint32_t bits) {
    const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    return is_nan ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  };
  return round(BitsOf(high)) << 16 | round(BitsOf(low));
#endif
}

// Eight elements are one 16-byte load of bf16, and one byte of a mask. Kernels come in this width and in width 1.
inline constexpr int kWide = 8;

// N values in registers.
template <int N>
struct Lanes {
  float lane[N];

  HOST_DEVICE float& operator[](int i) { return lane[i]; }
  HOST_DEVICE float operator[](int i) const { return lane[i]; }
};

// N elements as memory holds them. They are widened on use, so a kernel can have many loads in flight.
template <class T, int N>
struct alignas(Min<std::size_t>(sizeof(T) * N, 16)) Pack {
  T element[N];

  HOST_DEVICE auto operator[](int i) const {
    if constexpr (std::is_same_v<T, BFloat16>) {
      return FloatFromBits(std::uint32_t{element[i].bits} << 16);
    } else {
      return element[i];
    }
  }
};

template <>
struct alignas(16) Pack<BFloat16, kWide> {
  std::uint32_t pair[kWide / 2];

  HOST_DEVICE float operator[](int i) const {
    return FloatFromBits(i % 2 == 0 ? pair[i / 2] << 16 : pair[i / 2] & 0xFFFF0000);
  }
};

// `address` is a multiple of N elements from the start of a buffer.
template <int N, class T>
HOST_DEVICE Pack<T, N> Load(const T* address) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const Pack<T, N>*>(address);
#else
  Pack<T, N> pack;
  std::memcpy(&pack, address, sizeof(pack));
  return pack;
#endif
}

// Loads the elements from `index` on, or returns zeros if the array is null.
template <int N, class T>
HOST_DEVICE Pack<T, N> LoadIfPresent(const T* array, std::int64_t index) {
  return array != nullptr ? Load<N>(array + index) : Pack<T, N>{};
}

template <class T, int N>
HOST_DEVICE void Store(T* address, const Pack<T, N>& pack) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(pack) % sizeof(uint4) == 0) {
    // Given a plain assignment, nvcc sometimes stores element by element, at half the speed.
    uint4 words[sizeof(pack) / sizeof(uint4)];
    memcpy(words, &pack, sizeof(pack));
    UNROLL
    for (std::size_t i = 0; i < sizeof(pack) / sizeof(uint4); ++i)
      __stwb(reinterpret_cast<uint4*>(address) + i, words[i]);
  } else {
    *reinterpret_cast<Pack<T, N>*>(address) = pack;
  }
#else
  std::memcpy(address, &pack, sizeof(pack));
#endif
}

template <class T, int N>
HOST_DEVICE void Store(T* address, const Lanes<N>& values) {
  Pack<T, N> pack;
  if constexpr (std::is_same_v<T, float>) {
    UNROLL
    for (int i = 0; i < N; ++i) pack.element[i] = values[i];
  } else if constexpr (N == kWide) {
    UNROLL
    for (int i = 0; i < N; i += 2) pack.pair[i / 2] = RoundPair(values[i], values[i + 1]);
  } else {
    static_assert(N == 1);
    pack.element[0].bits = static_cast<std::uint16_t>(RoundPair(values[0], 0));
  }
  Store(address, pack);
}

// Returns lanes whose element i is value(i).
template <int N, class Function>
HOST_DEVICE Lanes<N> MakeLanes(const Function& value) {
  Lanes<N> lanes;
  UNROLL
  for (int i = 0; i < N; ++i) lanes[i] = value(i);
  return lanes;
}

template <class T>
HOST_DEVICE float LoadOne(const T* address) {
  return Load<1>(address)[0];
}

template <class T>
HOST_DEVICE void StoreOne(T* address, float value) {
  Store(address, Lanes<1>{{value}});
}

}  // namespace framework
