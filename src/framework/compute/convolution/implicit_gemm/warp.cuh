// The instructions of Ampere and later cards that the implicit GEMM is made of. The PTX manual has their layouts, under
// "Matrix Fragments for mma.m16n8k16" and "m16n8k8". For older cards they are empty, and never started.
#pragma once

#include <cstdint>
#include <type_traits>

#include "framework/compute/convolution/implicit_gemm/windows.hpp"
#include "framework/kit/lanes.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define AMPERE_ASM(...) __trap()
#define AMPERE_ASM_VOLATILE(...) __trap()
#pragma nv_diag_suppress 549, 550, 177  // Their operands then seem to be unset or unused.
#else
#define AMPERE_ASM(...) asm(__VA_ARGS__)
#define AMPERE_ASM_VOLATILE(...) asm volatile(__VA_ARGS__)
#endif

namespace framework::implicit_gemm {

inline constexpr int kStages = 4;  // While a block multiplies one stage of shared memory, the others are being filled.

template <class T>
inline constexpr int kChunk = kChunkBytes / static_cast<int>(sizeof(T));

__device__ __forceinline__ unsigned SharedAddress(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Starts to copy a whole, aligned chunk to shared memory, or to fill it with zeros.
__device__ __forceinline__ void CopyAligned(unsigned to, const void* from, bool exists) {
  AMPERE_ASM_VOLATILE("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                      "r"(exists ? 16 : 0) : "memory");
}

// Does the same for the elements from `offset` on, of which only the first `count` exist. The offset is aligned as well
// as any multiple of `pitch` is.
template <class T>
__device__ __forceinline__ void CopyChunk(unsigned to, const T* array, unsigned offset, int count, int pitch) {
  constexpr int kInWord = 4 / static_cast<int>(sizeof(T));
  const T* from = array + (count > 0 ? offset : 0);
  if (pitch % kChunk<T> == 0) return CopyAligned(to, from, count > 0);
  if (pitch % kInWord == 0) {
    UNROLL
    for (int word = 0; word < 4; ++word) {
      const bool exists = word * kInWord < count;
      AMPERE_ASM_VOLATILE("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to + 4 * word),
                          "l"(exists ? from + word * kInWord : from), "r"(exists ? 4 : 0) : "memory");
    }
  } else if constexpr (kInWord == 2) {
    std::uint32_t words[4] = {};
    UNROLL
    for (int i = 0; i < kChunk<T>; ++i) words[i / 2] |= (i < count ? std::uint32_t{from[i].bits} : 0) << 16 * (i % 2);
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3])
                 : "memory");
  }
}

// Calls fill(stage, step) and later multiply(stage) for each step, with the copies of later steps under way meanwhile.
// All the block's threads call it, and may reuse the shared memory afterwards.
template <class Fill, class Multiply>
__device__ __forceinline__ void RunPipeline(int steps, const Fill& fill, const Multiply& multiply) {
#pragma unroll 1
  for (int step = 1 - kStages; step < steps; ++step) {
    if (step >= 0) {
      AMPERE_ASM_VOLATILE("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
      __syncthreads();
    }
    if (const int ahead = step + kStages - 1; ahead < steps) fill(ahead % kStages, ahead);
    AMPERE_ASM_VOLATILE("cp.async.commit_group;" :: : "memory");
    if (step >= 0) multiply(step % kStages);
  }
  __syncthreads();
}

// Loads four matrices of eight chunks. Each lane gives the address of one chunk, and gets a word of each matrix.
template <bool kTransposed>
__device__ __forceinline__ void LoadMatrices(unsigned address, std::uint32_t& first, std::uint32_t& second,
                                             std::uint32_t& third, std::uint32_t& fourth) {
  if constexpr (kTransposed) {  // NOLINT(bugprone-branch-clone): the instructions exist only from Ampere on.
    AMPERE_ASM_VOLATILE("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(first),
                        "=r"(second), "=r"(third), "=r"(fourth) : "r"(address) : "memory");
  } else {
    AMPERE_ASM_VOLATILE("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(first), "=r"(second),
                        "=r"(third), "=r"(fourth) : "r"(address) : "memory");
  }
}

// Adds the product of a 16-row and an 8-column fragment, two chunks deep. A float is cut off to tf32.
template <class T>
__device__ __forceinline__ void Mma(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2], float (&sum)[4]) {
#define FRAMEWORK_MMA(shape, type)                                                                             \
  AMPERE_ASM("mma.sync.aligned." shape ".row.col.f32." type "." type                                           \
             ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(sum[0]),            \
             "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), \
             "r"(b[1]))
  if constexpr (std::is_same_v<T,
                               float>) {  // NOLINT(bugprone-branch-clone): the instructions exist only from Ampere on.
    FRAMEWORK_MMA("m16n8k8", "tf32");
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    FRAMEWORK_MMA("m16n8k16", "bf16");
  } else {
    FRAMEWORK_MMA("m16n8k16", "f16");
  }
#undef FRAMEWORK_MMA
}

// An fp32 fragment as the sum of two that tf32 can hold, to within 2^-23.
template <int N>
struct Split {
  std::uint32_t high[N];
  std::uint32_t low[N];

  __device__ __forceinline__ void Set(const std::uint32_t (&words)[N]) {
    UNROLL
    for (int i = 0; i < N; ++i) {
      high[i] = (words[i] + 0x1000) & 0xFFFFE000;
      low[i] = BitsOf(FloatFromBits(words[i]) - FloatFromBits(high[i]));
    }
  }
};

// A warp's part of a tile, in fragments of 16 x 8. A lane holds rows lane / 4 and 8 more of each fragment, at the two
// columns from 2 (lane % 4) on.
template <class T, int kDown, int kAcross>
struct WarpSums {
  float value[kDown][kAcross][4] = {};

  // `load_a(i, fragment)` supplies the first factor's fragments one at a time, which saves registers.
  template <class LoadA>
  __device__ __forceinline__ void Add(const LoadA& load_a, const std::uint32_t (&b)[kAcross][2]) {
    [[maybe_unused]] Split<2> split_b[kAcross];
    if constexpr (std::is_same_v<T, float>) {
      UNROLL
      for (int j = 0; j < kAcross; ++j) split_b[j].Set(b[j]);
    }
    UNROLL
    for (int i = 0; i < kDown; ++i) {
      std::uint32_t a[4];
      load_a(i, a);
      if constexpr (std::is_same_v<T, float>) {
        AddSplit(a, split_b, value[i]);
      } else {
        UNROLL
        for (int j = 0; j < kAcross; ++j) Mma<T>(a, b[j], value[i][j]);
      }
    }
  }

  // Calls use(row, column, two values) for all that this lane holds.
  template <class Use>
  __device__ __forceinline__ void ForEachPair(int lane, const Use& use) const {
    UNROLL
    for (int i = 0; i < 2 * kDown; ++i) {
      UNROLL
      for (int j = 0; j < kAcross; ++j) {
        const float* pair = value[i / 2][j] + i % 2 * 2;
        use(8 * i + lane / 4, 8 * j + lane % 4 * 2, float2{pair[0], pair[1]});
      }
    }
  }

 private:
  // Three products in tf32 give fp32's accuracy. A tensor core rounds its sums towards zero, so the long sum is kept
  // outside it (Ootomo and Yokota, 2022).
  __device__ __forceinline__ static void AddSplit(const std::uint32_t (&a)[4], const Split<2> (&b)[kAcross],
                                                  float (&sums)[kAcross][4]) {
    Split<4> split_a;
    split_a.Set(a);
    UNROLL
    for (int j = 0; j < kAcross; ++j) {
      float product[4] = {};
      Mma<float>(split_a.low, b[j].high, product);
      Mma<float>(split_a.high, b[j].low, product);
      Mma<float>(split_a.high, b[j].high, product);
      UNROLL
      for (int k = 0; k < 4; ++k) sums[j][k] += product[k];
    }
  }
};

}  // namespace framework::implicit_gemm
