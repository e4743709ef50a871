// The implicit GEMM's kernels for the gradient of the weights. Here the sum runs over the pixels, so both factors lie
// in shared memory as their transposes.
#include <algorithm>
#include <bit>

#include "framework/compute/convolution/implicit_gemm/kernels.hpp"
#include "framework/compute/convolution/implicit_gemm/warp.cuh"
#include "framework/kit/gpu/grid.cuh"
#include "framework/kit/workspace.hpp"

namespace framework::implicit_gemm {
namespace {

using gpu::kThreads;
using gpu::kWarp;

constexpr int kColumns = 128;  // A tile's share of a filter.

template <class T, int kOutputs>
struct Tile {
  static constexpr int kRows = kOutputs;
  static constexpr int kWarpsDown = kRows > 32 ? 2 : 1;
  static constexpr int kWarpRows = kRows / kWarpsDown;
  static constexpr int kWarpColumns = kColumns * kWarpsDown / (kThreads / kWarp);
  static constexpr int kBlocks = kRows > 64 || sizeof(T) > 2 ? 2 : 3;

  // A stage holds a line of dy for each pixel, and then a line of x for each. The padding avoids bank conflicts.
  static constexpr int kPixels = 4 * kChunk<T>;
  static constexpr int kDyPitch = kRows + 8;
  static constexpr int kXPitch = kColumns + 8;
  static constexpr int kStageSize = kPixels * (kDyPitch + kXPitch);
};

// The first output and the first column of a block's tile, and its range of pixels.
struct Corner {
  int output;
  int column;
  int group;
  int pixel;
  int end;
};

// Each thread has one `column` of the windows.
template <class Tile, class T>
__device__ __forceinline__ void FillStage(const Windows& windows, const Corner& corner, const Column& column, int first,
                                          const T* x, const T* dy, T* stage) {
  constexpr int kDyChunks = Tile::kRows / kChunk<T>;
  UNROLL
  for (int start = 0; start < Tile::kPixels * kDyChunks; start += kThreads) {
    const unsigned i = start + threadIdx.x;
    const auto line = static_cast<int>(i / kDyChunks);
    const int at = static_cast<int>(i % kDyChunks) * kChunk<T>;
    if (line >= Tile::kPixels) break;
    const unsigned outputs = windows.outputs;
    CopyChunk(SharedAddress(stage + line * Tile::kDyPitch + at), dy,
              ((first + line) * windows.groups + corner.group) * outputs + corner.output + at,
              first + line < windows.pixels ? windows.outputs - corner.output - at : 0, windows.outputs);
  }
  constexpr int kXChunks = kColumns / kChunk<T>;
  T* to = stage + Tile::kPixels * Tile::kDyPitch + threadIdx.x % kXChunks * kChunk<T>;
  UNROLL
  for (int start = 0; start < Tile::kPixels; start += kThreads / kXChunks) {
    const int line = start + static_cast<int>(threadIdx.x / kXChunks);
    const Place window = windows.WindowOf(first + line, corner.group);
    CopyChunk(SharedAddress(to + line * Tile::kXPitch), x, window.offset + column.distance.offset,
              windows.ChannelsAt(window, column), windows.depth);
  }
}

// `dy` and `x` point at the warp's first row and column in a stage.
template <class Tile, class T, int kDown, int kAcross>
__device__ __forceinline__ void MultiplyStage(const T* dy, const T* x, WarpSums<T, kDown, kAcross>& sums) {
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  UNROLL
  for (int pixel = 0; pixel < Tile::kPixels; pixel += 2 * kChunk<T>) {
    std::uint32_t b[kAcross][2];
    if constexpr (std::is_same_v<T, float>) {
      const auto word = [&](const float* lines, int pitch, int half, int column) {
        return BitsOf(lines[(pixel + 4 * half + lane % 4) * pitch + column + lane / 4]);
      };
      UNROLL
      for (int k = 0; k < 2 * kAcross; ++k) b[k / 2][k % 2] = word(x, Tile::kXPitch, k % 2, k / 2 * 8);
      const auto load_a = [&](int i, std::uint32_t (&a)[4]) {
        UNROLL
        for (int k = 0; k < 4; ++k) a[k] = word(dy, Tile::kDyPitch, k / 2, 16 * i + k % 2 * 8);
      };
      sums.Add(load_a, b);
    } else {
      UNROLL
      for (int j = 0; j < kAcross; j += 2) {
        const T* chunk = x + (pixel + lane % 16) * Tile::kXPitch + 8 * (j + lane / 16);
        LoadMatrices<true>(SharedAddress(chunk), b[j][0], b[j][1], b[j + 1][0], b[j + 1][1]);
      }
      const auto load_a = [&](int i, std::uint32_t (&a)[4]) {
        const T* chunk = dy + (pixel + lane % 8 + lane / 16 * 8) * Tile::kDyPitch + 16 * i + lane / 8 % 2 * 8;
        LoadMatrices<true>(SharedAddress(chunk), a[0], a[1], a[2], a[3]);
      };
      sums.Add(load_a, b);
    }
  }
}

// blockIdx.x picks the tile, blockIdx.y the group, and blockIdx.z a part of the pixels, whose sums it leaves in
// `partial` in the order of the packed filters.
template <class T, class Tile>
__global__ void __launch_bounds__(kThreads, Tile::kBlocks)
    SumOverPixels(Windows windows, Divisor across, int pixels_in_part, const T* x, const T* dy, float* partial) {
  extern __shared__ __align__(128) float shared[];
  T* stages = reinterpret_cast<T*>(shared);
  const int down = across.Divide(static_cast<int>(blockIdx.x));
  const int first_pixel = static_cast<int>(blockIdx.z) * pixels_in_part;
  const Corner corner{down * Tile::kRows, static_cast<int>(blockIdx.x - down * across.value()) * kColumns,
                      static_cast<int>(blockIdx.y), first_pixel, Min(first_pixel + pixels_in_part, windows.pixels)};
  const Column column = windows.ColumnAt(corner.column + static_cast<int>(threadIdx.x * kChunk<T> % kColumns));
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  const int first_row = warp % Tile::kWarpsDown * Tile::kWarpRows;
  const int first_column = warp / Tile::kWarpsDown * Tile::kWarpColumns;
  const bool has_work = corner.output + first_row < windows.outputs && corner.column + first_column < windows.length;
  gpu::AwaitEarlierKernels();

  WarpSums<T, Tile::kWarpRows / 16, Tile::kWarpColumns / 8> sums;
  RunPipeline(
      CeilDiv(corner.end - corner.pixel, Tile::kPixels),
      [&](int stage, int step) {
        FillStage<Tile>(windows, corner, column, corner.pixel + step * Tile::kPixels, x, dy,
                        stages + stage * Tile::kStageSize);
      },
      [&](int stage) {
        const T* lines = stages + stage * Tile::kStageSize;
        if (has_work)
          MultiplyStage<Tile>(lines + first_row, lines + Tile::kPixels * Tile::kDyPitch + first_column, sums);
      });

  float* filters =
      partial + (std::int64_t{blockIdx.z} * windows.groups + corner.group) * windows.outputs * windows.length;
  sums.ForEachPair(static_cast<int>(threadIdx.x % kWarp), [&](int row, int at, float2 pair) {
    row += corner.output + first_row;
    at += corner.column + first_column;
    if (row < windows.outputs && at < windows.length)
      *reinterpret_cast<float2*>(filters + row * windows.length + at) = pair;
  });
}

// Adds the parts' sums to the gradient. 2^shift threads of a block share each weight.
__global__ void __launch_bounds__(kThreads)
    AddParts(FilterPacking packing, int parts, int shift, const float* partial, float* gradient) {
  gpu::AwaitEarlierKernels();
  __shared__ float by_thread[kThreads];
  const int width = kThreads >> shift;
  const int share = static_cast<int>(threadIdx.x) / width;
  const std::int64_t index = std::int64_t{blockIdx.x} * width + threadIdx.x % width;
  const std::int64_t count = packing.count();
  const std::int64_t weight = index < count ? packing.MasterIndex(index) : -1;
  const float before = weight >= 0 && share == 0 ? gradient[weight] : 0;
  float sum = 0;
#pragma unroll 8
  for (int part = share; part < (weight >= 0 ? parts : 0); part += 1 << shift) sum += partial[part * count + index];
  by_thread[threadIdx.x] = sum;
  __syncthreads();
  if (weight < 0 || share != 0) return;
  for (int other = 1; other < 1 << shift; ++other) sum += by_thread[other * width + threadIdx.x];
  gradient[weight] = before + sum;
}

template <class Tile, class T>
void Start(int waves, const Windows& windows, const FilterPacking& packing, const T* x, const T* dy, float* gradient,
           Workspace& workspace) {
  constexpr int kLeastSteps = 8;
  const int across = CeilDiv(windows.length, kColumns);
  const int tiles = across * CeilDiv(windows.outputs, Tile::kRows);
  const int wanted = Max(waves * gpu::Multiprocessors() * Tile::kBlocks / tiles / windows.groups, 1);
  const int pixels_in_part = Max(CeilDiv(windows.pixels, wanted * Tile::kPixels), kLeastSteps) * Tile::kPixels;
  const int parts = CeilDiv(windows.pixels, pixels_in_part);
  auto* partial = workspace.Temporary<float>(Device::kGpu, parts * packing.count());
  const gpu::Grid grid{dim3(tiles, windows.groups, parts), kStages * Tile::kStageSize * static_cast<int>(sizeof(T))};
  gpu::StartKernel(SumOverPixels<T, Tile>, grid, windows, Divisor(across), pixels_in_part, x, dy, partial);
  const int shift = Min(static_cast<int>(std::bit_width(static_cast<unsigned>(parts - 1) / 8)), 5);
  const auto blocks = static_cast<unsigned>(CeilDiv<std::int64_t>(packing.count(), kThreads >> shift));
  gpu::StartKernel(AddParts, blocks, packing, parts, shift, partial, gradient);
}

}  // namespace

template <class T>
void AddFilterGradient(int waves, const Windows& windows, const FilterPacking& packing, const T* x, const T* dy,
                       float* gradient, Workspace& workspace) {
  const auto start = windows.outputs <= 32   ? Start<Tile<T, 32>, T>
                     : windows.outputs <= 64 ? Start<Tile<T, 64>, T>
                                             : Start<Tile<T, 128>, T>;
  start(waves, windows, packing, x, dy, gradient, workspace);
}

#define INSTANTIATE_FILTER_GRADIENT(T, ...) \
  template void AddFilterGradient(int, const Windows&, const FilterPacking&, const T*, const T*, float*, Workspace&);
FRAMEWORK_ELEMENT_TYPES(INSTANTIATE_FILTER_GRADIENT, )

}  // namespace framework::implicit_gemm
