// The GPU's loops over Channels and ChannelSums. Batch normalisation spends its time here, so they are tuned to run at
// the speed of memory on channels-last arrays.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/gpu/grid.cuh"
#include "framework/kit/workspace.hpp"

namespace framework::gpu {

// The grid is one wave of blocks, few enough that each thread has registers for a channel's constants and several rows
// of inputs.
inline constexpr int kBlocksPerMultiprocessor = 2;

// With inner == 1 the array is a matrix with a column for each channel. A thread keeps to N columns and walks down the
// rows. A block is `width` threads across and `height` down; blockIdx.x picks the columns, and blockIdx.y the rows.
struct Tiling {
  std::int64_t rows;
  std::int64_t channels;
  int width;
  int height;

  Tiling(const Extent& extent, int lanes) : rows(extent.outer), channels(extent.channels) {
    const std::int64_t packs = channels / lanes;
    width = static_cast<int>(CeilDiv(packs, CeilDiv<std::int64_t>(packs, kWarp)));
    height = kThreads / width;
  }

  dim3 Grid(int lanes) const {
    constexpr std::int64_t kLeastRowsPerThread = 4;
    const auto across = CeilDiv<std::int64_t>(channels / lanes, width);
    const std::int64_t down = Min(std::int64_t{Multiprocessors()} * kBlocksPerMultiprocessor / across,
                                  CeilDiv(rows, height * kLeastRowsPerThread));
    return {static_cast<unsigned>(across), static_cast<unsigned>(Max<std::int64_t>(down, 1))};
  }

  __device__ int x() const { return static_cast<int>(threadIdx.x) % width; }
  __device__ int y() const { return static_cast<int>(threadIdx.x) / width; }
  __device__ std::int64_t FirstChannel(int lanes) const { return (std::int64_t{blockIdx.x} * width + x()) * lanes; }
  __device__ bool HasWork(int lanes) const { return y() < height && FirstChannel(lanes) < channels; }
};

// Calls use(inputs, index) for each of this thread's rows, loading several before using the first.
template <int N, bool kBottomUp, class Kernel, class Use>
__device__ __forceinline__ void WalkRows(const Tiling& tiling, const Kernel& kernel, const Use& use) {
  using Inputs = decltype(kernel.template Inputs<N>(0));
  constexpr int kInFlight = sizeof(Inputs) <= 64 ? 4 : 2;
  const std::int64_t step = std::int64_t{gridDim.y} * tiling.height;
  const std::int64_t stride = (kBottomUp ? -step : step) * tiling.channels;
  std::int64_t row = std::int64_t{blockIdx.y} * tiling.height + tiling.y();
  std::int64_t index = (kBottomUp ? tiling.rows - 1 - row : row) * tiling.channels + tiling.FirstChannel(N);
  for (; row + (kInFlight - 1) * step < tiling.rows; row += kInFlight * step, index += kInFlight * stride) {
    Inputs inputs[kInFlight];
    UNROLL
    for (int i = 0; i < kInFlight; ++i) inputs[i] = kernel.template Inputs<N>(index + i * stride);
    UNROLL
    for (int i = 0; i < kInFlight; ++i) use(inputs[i], index + i * stride);
  }
  for (; row < tiling.rows; row += step, index += stride) use(kernel.template Inputs<N>(index), index);
}

template <int N, class Kernel>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor) OverColumns(Tiling tiling, Kernel kernel) {
  if (!tiling.HasWork(N)) return;
  const auto constants = kernel.template Constants<N>(tiling.FirstChannel(N));
  WalkRows<N, false>(tiling, kernel,
                     [&](const auto& inputs, std::int64_t i) { kernel.template Run<N>(constants, inputs, i); });
}

template <class Kernel>
__global__ void __launch_bounds__(kThreads) OverPlanes(Extent extent, Kernel kernel) {
  for (std::int64_t i = ThreadInGrid(); i < extent.count(); i += ThreadsInGrid()) {
    std::int64_t rest = i;
    TakeCoordinate(rest, extent.inner);
    const auto constants = kernel.template Constants<1>(TakeCoordinate(rest, extent.channels));
    kernel.template Run<1>(constants, kernel.template Inputs<1>(i), i);
  }
}

template <class Kernel>
void Loop(const Channels& domain, const Kernel& kernel) {
  if (domain.extent.count() == 0) return;
  if (domain.wide()) {
    const Tiling tiling(domain.extent, kWide);
    StartKernel(OverColumns<kWide, Kernel>, tiling.Grid(kWide), tiling, kernel);
  } else {
    StartKernel(OverPlanes<Kernel>, BlocksFor(domain.extent.count()), domain.extent, kernel);
  }
}

// A block's sums for a channel are final if it is alone on that channel. Otherwise they wait for AddPartialSums.
template <class Kernel>
__device__ void Deliver(const Kernel& kernel, std::int64_t channel, std::int64_t channels, float2 sums,
                        float2* partial) {
  if (gridDim.y == 1) {
    kernel.Finish(channel, sums.x, sums.y);
  } else {
    partial[blockIdx.y * channels + channel] = sums;
  }
}

// Goes from the last row to the first: the producer's last rows are still in the cache, and the first rows will be for
// the pass that follows.
template <int N, class Kernel>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    SumColumns(Tiling tiling, Kernel kernel, float2* partial) {
  Sums<N> sums{};
  if (tiling.HasWork(N)) {
    const auto constants = kernel.template Constants<N>(tiling.FirstChannel(N));
    WalkRows<N, true>(tiling, kernel,
                      [&](const auto& inputs, std::int64_t i) { kernel.template Add<N>(constants, inputs, i, sums); });
  }
  __shared__ float2 by_thread[kThreads * N];
  UNROLL
  for (int lane = 0; lane < N; ++lane) by_thread[threadIdx.x * N + lane] = {sums.first[lane], sums.second[lane]};
  __syncthreads();

  static_assert(kWarp * N <= kThreads, "a thread for each column of the block");
  const int columns = tiling.width * N;
  const std::int64_t channel = std::int64_t{blockIdx.x} * columns + threadIdx.x;
  if (static_cast<int>(threadIdx.x) >= columns || channel >= tiling.channels) return;
  float2 total{};
  for (int y = 0; y < tiling.height; ++y) {
    total.x += by_thread[y * columns + threadIdx.x].x;
    total.y += by_thread[y * columns + threadIdx.x].y;
  }
  Deliver(kernel, channel, tiling.channels, total, partial);
}

// blockIdx.x is the channel, and blockIdx.y picks among its elements.
template <class Kernel>
__global__ void __launch_bounds__(kThreads) SumPlanes(Extent extent, Kernel kernel, float2* partial) {
  const std::int64_t channel = blockIdx.x;
  const auto constants = kernel.template Constants<1>(channel);
  Sums<1> sums{};
  const std::int64_t first = std::int64_t{blockIdx.y} * kThreads + threadIdx.x;
  for (std::int64_t k = first; k < extent.outer * extent.inner; k += std::int64_t{gridDim.y} * kThreads) {
    std::int64_t outer = k;
    const std::int64_t inner = TakeCoordinate(outer, extent.inner);
    const std::int64_t i = (outer * extent.channels + channel) * extent.inner + inner;
    kernel.template Add<1>(constants, kernel.template Inputs<1>(i), i, sums);
  }
  __shared__ float2 by_warp[kThreads / kWarp];
  const float2 own{Warp::Sum(sums.first[0]), Warp::Sum(sums.second[0])};
  if (Warp::rank() == 0) by_warp[threadIdx.x / kWarp] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  float2 total{};
  for (const float2& part : by_warp) {
    total.x += part.x;
    total.y += part.y;
  }
  Deliver(kernel, channel, extent.channels, total, partial);
}

// Each warp adds up the partial sums of one channel.
template <class Kernel>
__global__ void __launch_bounds__(kThreads)
    AddPartialSums(std::int64_t channels, int parts, Kernel kernel, const float2* partial) {
  for (std::int64_t channel = ThreadInGrid() / kWarp; channel < channels; channel += ThreadsInGrid() / kWarp) {
    double first = 0;
    double second = 0;
#pragma unroll 4
    for (int part = Warp::rank(); part < parts; part += kWarp) {
      const float2 sums = partial[part * channels + channel];
      first += sums.x;
      second += sums.y;
    }
    first = Warp::Sum(first);
    second = Warp::Sum(second);
    if (Warp::rank() == 0) kernel.Finish(channel, first, second);
  }
}

template <class Kernel>
void Loop(const ChannelSums& domain, const Kernel& kernel) {
  const Extent& extent = domain.extent;
  if (extent.channels == 0) return;
  const auto in_two_stages = [&](auto first_stage, dim3 grid, const auto& shape) {
    auto* partial = static_cast<float2*>(
        grid.y == 1 ? nullptr : domain.workspace->ForRoutine(Device::kGpu, grid.y * extent.channels * sizeof(float2)));
    StartKernel(first_stage, grid, shape, kernel, partial);
    if (grid.y == 1) return;
    StartKernel(AddPartialSums<Kernel>, BlocksFor(extent.channels * kWarp), extent.channels, static_cast<int>(grid.y),
                kernel, partial);
  };
  if (domain.wide()) {
    const Tiling tiling(extent, kWide);
    in_two_stages(SumColumns<kWide, Kernel>, tiling.Grid(kWide), tiling);
  } else if (extent.inner == 1) {
    const Tiling tiling(extent, 1);
    in_two_stages(SumColumns<1, Kernel>, tiling.Grid(1), tiling);
  } else {
    constexpr std::int64_t kLeastPerBlock = 16 * std::int64_t{kThreads};
    const std::int64_t parts = Min(CeilDiv(16 * std::int64_t{Multiprocessors()}, extent.channels),
                                   CeilDiv(extent.outer * extent.inner, kLeastPerBlock));
    in_two_stages(SumPlanes<Kernel>, dim3(extent.channels, Max<std::int64_t>(parts, 1)), extent);
  }
}

}  // namespace framework::gpu
