// The GPU's loops over Channels and ChannelSums. Batch normalisation spends its time here, so they are tuned to run at
// the speed of memory on channels-last arrays.
#pragma once

#include <cstdint>

#include "framework/kit/divisor.hpp"
#include "framework/kit/domains.hpp"
#include "framework/kit/gpu/grid.cuh"
#include "framework/kit/workspace.hpp"

namespace framework::gpu {

// The grid is one wave of blocks, few enough that each thread has registers for a channel's constants and several rows
// of inputs.
inline constexpr int kBlocksPerMultiprocessor = 2;

// With inner == 1 each image is a matrix whose rows are Channels::Period long. A thread keeps to N columns and walks
// down the rows. A block is `width` threads across and `height` down; blockIdx.x picks the image and the columns, and
// blockIdx.y the rows.
template <int N>
struct Tiling {
  Channels domain;
  std::int64_t period;
  std::int64_t rows;
  Divisor across;  // The number of blocks that cover a row.
  Divisor width;
  int height;

  explicit Tiling(const Channels& its_domain)
      : domain(its_domain),
        period(domain.Period(N)),
        rows(CeilDiv(domain.extent.count(), period)),
        across(CeilDiv<std::int64_t>(period / N, kWarp)),
        width(CeilDiv(period / N, across.value())),
        height(kThreads / static_cast<int>(width.value())) {}

  dim3 Grid() const {
    constexpr std::int64_t kLeastRowsPerThread = 4;
    const std::int64_t blocks = across.value() * domain.images;
    const std::int64_t down = Min(std::int64_t{Multiprocessors()} * kBlocksPerMultiprocessor / blocks,
                                  CeilDiv(rows, height * kLeastRowsPerThread));
    return {static_cast<unsigned>(blocks), static_cast<unsigned>(Max<std::int64_t>(down, 1))};
  }

  __device__ int y() const { return width.Divide(static_cast<int>(threadIdx.x)); }
  __device__ std::int64_t image() const { return across.Divide(static_cast<int>(blockIdx.x)); }
  __device__ std::int64_t block_column() const { return (blockIdx.x - image() * across.value()) * width.value() * N; }
  __device__ std::int64_t column() const { return block_column() + (threadIdx.x - y() * width.value()) * N; }
  __device__ bool HasWork() const { return y() < height && column() < period; }
  __device__ LaneChannels<N> channels() const { return domain.At<N>(image(), column()); }
};

// Calls use(inputs, index) for each of this thread's rows, loading several before using the first.
template <bool kBottomUp, int N, class Kernel, class Use>
__device__ __forceinline__ void WalkRows(const Tiling<N>& tiling, const Kernel& kernel, const Use& use) {
  using Inputs = decltype(kernel.template Inputs<N>(0));
  constexpr int kInFlight = sizeof(Inputs) <= 64 ? 4 : 2;
  const std::int64_t count = tiling.domain.extent.count();
  const bool reaches_last_row = (tiling.rows - 1) * tiling.period + tiling.column() < count;
  const std::int64_t rows = reaches_last_row ? tiling.rows : tiling.rows - 1;
  const std::int64_t step = std::int64_t{gridDim.y} * tiling.height;
  const std::int64_t stride = (kBottomUp ? -step : step) * tiling.period;
  std::int64_t row = std::int64_t{blockIdx.y} * tiling.height + tiling.y();
  std::int64_t index = tiling.image() * count + (kBottomUp ? rows - 1 - row : row) * tiling.period + tiling.column();
  for (; row + (kInFlight - 1) * step < rows; row += kInFlight * step, index += kInFlight * stride) {
    Inputs inputs[kInFlight];
    UNROLL
    for (int i = 0; i < kInFlight; ++i) inputs[i] = kernel.template Inputs<N>(index + i * stride);
    UNROLL
    for (int i = 0; i < kInFlight; ++i) use(inputs[i], index + i * stride);
  }
  if (row >= rows) return;
  // Each of the last rows is loaded while the one before it is used.
  Inputs next = kernel.template Inputs<N>(index);
#pragma unroll 1
  for (; row < rows; row += step, index += stride) {
    const Inputs inputs = next;
    if (row + step < rows) next = kernel.template Inputs<N>(index + stride);
    use(inputs, index);
  }
}

template <int N, class Kernel>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor) OverColumns(Tiling<N> tiling, Kernel kernel) {
  AwaitEarlierKernels();
  if (!tiling.HasWork()) return;
  const auto constants = kernel.Constants(tiling.channels());
  WalkRows<false>(tiling, kernel,
                  [&](const auto& inputs, std::int64_t i) { kernel.template Run<N>(constants, inputs, i); });
}

template <class Kernel>
__global__ void __launch_bounds__(kThreads)
    OverPlanes(std::int64_t count, Divisor inner, Divisor channels, Divisor outer, Kernel kernel) {
  AwaitEarlierKernels();
  for (std::int64_t i = ThreadInGrid(); i < count; i += ThreadsInGrid()) {
    std::int64_t image = i;
    inner.TakeFrom(image);
    const std::int64_t channel = channels.TakeFrom(image);
    outer.TakeFrom(image);
    const auto constants = kernel.Constants(LaneChannels<1>{image * channels.value() + channel});
    kernel.template Run<1>(constants, kernel.template Inputs<1>(i), i);
  }
}

template <class Kernel>
void Loop(const Channels& domain, const Kernel& kernel) {
  const Extent& extent = domain.extent;
  const std::int64_t count = extent.count() * domain.images;
  if (count == 0) return;
  if (domain.wide()) {
    const Tiling<kWide> tiling(domain);
    StartKernel(OverColumns<kWide, Kernel>, tiling.Grid(), tiling, kernel);
  } else {
    StartKernel(OverPlanes<Kernel>, BlocksFor(count), count, Divisor(extent.inner), Divisor(extent.channels),
                Divisor(extent.outer), kernel);
  }
}

// The kernels that sum finish a channel themselves if `partial` is null. Otherwise they leave a matrix there for each
// image, with a column for each channel, and AddPartialSums adds up its rows.

// Goes from the last row to the first: the producer's last rows are still in the cache, and the first rows will be for
// the pass that follows.
template <int N, class Kernel>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    SumColumns(Tiling<N> tiling, Kernel kernel, float2* partial) {
  AwaitEarlierKernels();
  Sums<N> sums{};
  if (tiling.HasWork()) {
    const auto constants = kernel.Constants(tiling.channels());
    WalkRows<true>(tiling, kernel,
                   [&](const auto& inputs, std::int64_t i) { kernel.template Add<N>(constants, inputs, i, sums); });
  }
  __shared__ float2 by_lane[N][kThreads + 2];  // The spare entries put the lanes into different banks.
  UNROLL
  for (int lane = 0; lane < N; ++lane) by_lane[lane][threadIdx.x] = {sums.first[lane], sums.second[lane]};
  __syncthreads();

  // In a narrow block, several neighbouring threads share a column.
  static_assert(kWarp * N <= kThreads, "a thread for each column of the block");
  const int width = static_cast<int>(tiling.width.value());
  const int shift = Min(31 - __clz(tiling.height / N), 5);
  const int own_column = static_cast<int>(threadIdx.x) >> shift;
  const int share = static_cast<int>(threadIdx.x) - (own_column << shift);
  float2 total{};
  for (int y = share; y < tiling.height && own_column < width * N; y += 1 << shift) {
    const float2 part = by_lane[own_column % N][y * width + own_column / N];
    total.x += part.x;
    total.y += part.y;
  }
  for (int distance = 1; distance < 1 << shift; distance *= 2) {
    total.x += __shfl_xor_sync(~0U, total.x, distance);
    total.y += __shfl_xor_sync(~0U, total.y, distance);
  }
  const std::int64_t column = tiling.block_column() + own_column;
  if (share != 0 || own_column >= width * N || column >= tiling.period) return;
  if (partial == nullptr) {
    kernel.Finish(tiling.image() * tiling.period + column, total.x, total.y);
  } else {
    partial[(tiling.image() * gridDim.y + blockIdx.y) * tiling.period + column] = total;
  }
}

// blockIdx.x is the channel, and blockIdx.y picks among its elements.
template <class Kernel>
__global__ void __launch_bounds__(kThreads) SumPlanes(Extent extent, Kernel kernel, float2* partial) {
  AwaitEarlierKernels();
  const std::int64_t channel = blockIdx.x;
  const auto constants = kernel.Constants(LaneChannels<1>{channel});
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
  if (partial == nullptr) {
    kernel.Finish(channel, total.x, total.y);
  } else {
    partial[blockIdx.y * extent.channels + channel] = total;
  }
}

// Each warp adds up the partial sums of one channel.
template <class Kernel>
__global__ void __launch_bounds__(kThreads)
    AddPartialSums(std::int64_t images, Divisor channels, int parts, Kernel kernel, const float2* partial) {
  AwaitEarlierKernels();
  constexpr int kInFlight = 9;  // One round then covers a wave of blocks on the largest cards.
  for (std::int64_t i = ThreadInGrid() / kWarp; i < images * channels.value(); i += ThreadsInGrid() / kWarp) {
    std::int64_t image = i;
    const std::int64_t channel = channels.TakeFrom(image);
    const float2* column = partial + image * parts * channels.value() + channel;
    double first = 0;
    double second = 0;
    for (int start = Warp::rank(); start < parts; start += kInFlight * kWarp) {
      float2 loaded[kInFlight];
      UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        const int part = start + k * kWarp;
        loaded[k] = part < parts ? column[part * channels.value()] : float2{};
      }
      UNROLL
      for (const float2& sums : loaded) {
        first += sums.x;
        second += sums.y;
      }
    }
    first = Warp::Sum(first);
    second = Warp::Sum(second);
    if (Warp::rank() == 0) kernel.Finish(i, first, second);
  }
}

template <class Kernel>
void Loop(const ChannelSums& domain, const Kernel& kernel) {
  const Extent& extent = domain.extent;
  const std::int64_t channels = extent.channels * domain.images;
  if (channels == 0) return;
  const auto in_two_stages = [&](auto first_stage, dim3 grid, const auto& shape, std::int64_t period) {
    const std::int64_t parts = grid.y * period / extent.channels;
    auto* partial = static_cast<float2*>(
        parts == 1 ? nullptr : domain.workspace->ForRoutine(Device::kGpu, parts * channels * sizeof(float2)));
    StartKernel(first_stage, grid, shape, kernel, partial);
    if (parts == 1) return;
    StartKernel(AddPartialSums<Kernel>, BlocksFor(channels * kWarp), domain.images, Divisor(extent.channels),
                static_cast<int>(parts), kernel, partial);
  };
  if (domain.channels().wide()) {
    const Tiling<kWide> tiling(domain.channels());
    in_two_stages(SumColumns<kWide, Kernel>, tiling.Grid(), tiling, tiling.period);
  } else if (extent.inner == 1) {
    const Tiling<1> tiling(domain.channels());
    in_two_stages(SumColumns<1, Kernel>, tiling.Grid(), tiling, tiling.period);
  } else {
    constexpr std::int64_t kLeastPerBlock = 16 * std::int64_t{kThreads};
    const std::int64_t parts = Min(CeilDiv(16 * std::int64_t{Multiprocessors()}, extent.channels),
                                   CeilDiv(extent.outer * extent.inner, kLeastPerBlock));
    in_two_stages(SumPlanes<Kernel>, dim3(extent.channels, Max<std::int64_t>(parts, 1)), extent, extent.channels);
  }
}

}  // namespace framework::gpu
