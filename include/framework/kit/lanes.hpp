// Loads and stores of several elements at once. Arithmetic is always in fp32.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "framework/kit/element_types.hpp"
#include "framework/kit/portable.hpp"
#include "framework/kit/rounding.hpp"

namespace framework {

// Eight elements are one 16-byte load of a 16-bit type, and one byte of a mask. Kernels come in this width and in
// width 1.
inline constexpr int kWide = 8;

// N values in registers.
template <int N>
struct Lanes {
  float lane[N];

  HOST_DEVICE float& operator[](int i) { return lane[i]; }
  HOST_DEVICE float operator[](int i) const { return lane[i]; }
};

template <class T>
concept SixteenBitFloat = std::is_same_v<T, BFloat16> || std::is_same_v<T, Float16>;

// N elements as memory holds them. They are widened on use, so a kernel can have many loads in flight.
template <class T, int N>
struct alignas(Min<std::size_t>(sizeof(T) * N, 16)) Pack {
  T element[N];

  HOST_DEVICE auto operator[](int i) const {
    if constexpr (SixteenBitFloat<T>) {
      return Widen<T>(element[i].bits, /*upper=*/false);
    } else {
      return element[i];
    }
  }
};

template <SixteenBitFloat T, int N>
  requires(N % 2 == 0)
struct alignas(sizeof(T) * N) Pack<T, N> {
  std::uint32_t pair[N / 2];

  HOST_DEVICE float operator[](int i) const { return Widen<T>(pair[i / 2], i % 2 != 0); }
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
  } else if constexpr (N % 2 == 0) {
    UNROLL
    for (int i = 0; i < N; i += 2) pack.pair[i / 2] = RoundPair<T>(values[i], values[i + 1]);
  } else {
    static_assert(N == 1);
    pack.element[0].bits = static_cast<std::uint16_t>(RoundPair<T>(values[0], 0));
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

// Adds what LoadIfPresent has loaded from `array`, and spends no instructions on it if that is null.
template <class T, int N>
HOST_DEVICE void AddIfPresent(const T* array, const Pack<T, N>& loaded, Lanes<N>& sum) {
  if (array == nullptr) return;
  UNROLL
  for (int i = 0; i < N; ++i) sum[i] += loaded[i];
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
