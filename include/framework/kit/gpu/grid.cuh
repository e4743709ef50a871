// The one way that a kernel is started.
#pragma once

#include <cstdint>

#include "framework/kit/gpu/runtime.cuh"
#include "framework/kit/portable.hpp"

namespace framework::gpu {

// Every kernel has blocks of this size and says so in __launch_bounds__. The compiler then keeps to the registers that
// such a block can have, in debug builds too, and no launch fails with "too many resources requested".
inline constexpr int kThreads = 256;
inline constexpr int kWarp = 32;

// Returns enough blocks for a grid-stride loop over `count` items.
inline unsigned BlocksFor(std::int64_t count) {
  constexpr std::int64_t kMostBlocks = 1 << 20;
  return static_cast<unsigned>(Min(CeilDiv<std::int64_t>(count, kThreads), kMostBlocks));
}

__device__ inline std::int64_t ThreadInGrid() { return std::int64_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ inline std::int64_t ThreadsInGrid() { return std::int64_t{gridDim.x} * kThreads; }

// Every kernel calls this before it touches memory. From Hopper on, a kernel in a graph starts while the one before it
// still runs, and waits here, which hides the microsecond that starting takes.
__device__ inline void AwaitEarlierKernels() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

struct Grid {
  dim3 blocks;
  int shared_bytes = 0;  // Each block's dynamic shared memory.
};

template <class... Parameters, class... Arguments>
void StartKernel(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  if (grid.blocks.x == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = kThreads;
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = Stream();
  if (grid.shared_bytes > 0) {
    Check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, grid.shared_bytes),
          "starting a kernel");
  }
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  config.attrs = &early_start;
  if (CUDART_VERSION >= 12030 && CapturesEarlyStarts()) {
    // Code that was compiled for an older card runs on a newer one too, but it would not wait.
    cudaFuncAttributes compiled{};
    Check(cudaFuncGetAttributes(&compiled, kernel), "starting a kernel");
    config.numAttrs = compiled.ptxVersion >= 90 ? 1 : 0;
  }
  Check(cudaLaunchKernelEx(&config, kernel, arguments...), "starting a kernel");
}

template <class... Parameters, class... Arguments>
void StartKernel(void (*kernel)(Parameters...), dim3 blocks, const Arguments&... arguments) {
  StartKernel(kernel, Grid{blocks}, arguments...);
}

// The team of kit/domains.hpp that is one warp.
struct Warp {
  __device__ static int rank() { return static_cast<int>(threadIdx.x) % kWarp; }
  __device__ static int size() { return kWarp; }

  template <class T>
  __device__ static T Sum(T value) {
    for (int distance = kWarp / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
    return value;
  }
  __device__ static float Max(float value) {
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      value = fmaxf(value, __shfl_xor_sync(~0U, value, distance));
    }
    return value;
  }
};

// The team that is a whole block.
struct Block {
  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ static int size() { return kThreads; }
  __device__ static void Sync() { __syncthreads(); }

  __device__ static std::uint64_t Least(std::uint64_t key) {
    return Reduce(key, [](std::uint64_t a, std::uint64_t b) { return Min(a, b); });
  }
  __device__ static int Count(int share) {
    return Reduce(share, [](int a, int b) { return a + b; });
  }

 private:
  template <class T, class Combine>
  __device__ static T Reduce(T value, Combine combine) {
    __shared__ T of_warp[kThreads / kWarp];
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      value = combine(value, __shfl_xor_sync(~0U, value, distance));
    }
    Sync();  // Wait until every thread has read the previous result.
    if (Warp::rank() == 0) of_warp[rank() / kWarp] = value;
    Sync();
    value = of_warp[0];
    for (int warp = 1; warp < kThreads / kWarp; ++warp) value = combine(value, of_warp[warp]);
    return value;
  }
};

}  // namespace framework::gpu
