// Kernels with vectors of their own are templates on W, the floats in a vector, and run under ForEachWithVectors.
#pragma once

#include <cstdint>
#include <cstring>

#include "framework/kit/cpu/instruction_set.hpp"
#include "framework/kit/cpu/threads.hpp"
#include "framework/kit/portable.hpp"

namespace framework::cpu {

template <int W>
struct VectorOf {
  using Type [[gnu::vector_size(W * sizeof(float))]] = float;
  using Unaligned [[gnu::vector_size(W * sizeof(float)), gnu::aligned(alignof(float))]] = float;
  using Integers [[gnu::vector_size(W * sizeof(float))]] = std::int32_t;
  using Bytes [[gnu::vector_size(W * sizeof(float))]] = std::uint8_t;
};
template <int W>
using Vector = VectorOf<W>::Type;

template <int W>
HOST_DEVICE Vector<W> LoadVector(const float* address) {
  Vector<W> vector;
  std::memcpy(&vector, address, sizeof(vector));
  return vector;
}

// After a memcpy, the compiler would have to load every pointer and size again.
template <class V>
HOST_DEVICE void StoreVector(float* address, const V& vector) {
  *reinterpret_cast<VectorOf<sizeof(V) / sizeof(float)>::Unaligned*>(address) = vector;
}

// Returns W for this processor, or 0 if it has neither AVX2 nor AVX-512.
inline std::int64_t VectorWidth() {
  const InstructionSet best = BestInstructionSet();
  if (best == InstructionSet::kBaseline) return 0;
  return best == InstructionSet::kAvx2 ? 8 : 16;
}

template <class Body>
COMPILED_FOR("avx2,fma")
void LoopWithAvx2(std::int64_t begin, std::int64_t end, const Body body) {
  for (std::int64_t i = begin; i < end; ++i) body.template operator()<8>(i);
}

template <class Body>
COMPILED_FOR("avx512f,fma")
void LoopWithAvx512(std::int64_t begin, std::int64_t end, const Body body) {
  for (std::int64_t i = begin; i < end; ++i) body.template operator()<16>(i);
}

// Works like ParallelFor, with the generic lambda `[=]<int W>(int64_t index) {...}`.
template <class Body>
void ForEachWithVectors(std::int64_t count, std::int64_t cost, const Body& body) {
  ParallelRanges(count, cost, [&body](std::int64_t begin, std::int64_t end) {
    BestInstructionSet() == InstructionSet::kAvx512 ? LoopWithAvx512(begin, end, body) : LoopWithAvx2(begin, end, body);
  });
}

// Returns the first channel of a vector. The last vector moves back over the one before it, so that it is whole.
template <int W>
HOST_DEVICE std::int64_t StartOfVector(std::int64_t vector, std::int64_t channels) {
  return Min(vector * W, channels - W);
}

}  // namespace framework::cpu
