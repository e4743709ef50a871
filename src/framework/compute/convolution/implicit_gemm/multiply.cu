// The implicit GEMM's kernel for the forward pass and for the gradient of the input.
#include <utility>

#include "framework/compute/convolution/implicit_gemm/kernels.hpp"
#include "framework/compute/convolution/implicit_gemm/warp.cuh"
#include "framework/kit/gpu/loops.cuh"

namespace framework {
namespace implicit_gemm {
namespace {

using gpu::kThreads;
using gpu::kWarp;

template <int kIndex>
struct Tile {
  static constexpr int kRows = kTiles[kIndex].rows;
  static constexpr int kColumns = kTiles[kIndex].columns;
  static constexpr int kWarpsDown = kTiles[kIndex].warps_down;
  static constexpr int kWarpsAcross = kTiles[kIndex].warps_across;
  static constexpr int kChunks = kTiles[kIndex].chunks;
  static constexpr int kBlocks = kTiles[kIndex].blocks;

  static constexpr int kSlices = kThreads / kWarp / (kWarpsDown * kWarpsAcross);  // Warps that share one part's sum.
  static constexpr int kWarpRows = kRows / kWarpsDown;
  static constexpr int kWarpColumns = kColumns / kWarpsAcross;

  // A stage holds a line for each pixel, and then one for each filter.
  static constexpr int kStageBytes = (kRows + kColumns) * kChunks * kChunkBytes;
  static constexpr int kLinesAtOnce = kThreads / kChunks;

  // The chunks of a line are permuted, so that the same chunk of eight lines lies in different banks.
  __device__ static int ChunkAt(int line, int chunk) {
    return (line * kChunks + (chunk ^ (kChunks == 4 ? line / 2 % 4 : line % 8))) * kChunkBytes;
  }

  // The sums pass through shared memory on their way out. The two halves of each pack lie apart, which avoids bank
  // conflicts on both sides.
  static constexpr int kSumsPitch = kColumns + 8;
  static constexpr int kSharedBytes = Max(kStages * kStageBytes, kSlices * kRows * kSumsPitch * 4);

  __device__ static int SumAt(int slice, int row, int column) {
    return (slice * kRows + row) * kSumsPitch + (column & 4 ? kColumns / 2 + 4 : 0) + column / 8 * 4 + column % 4;
  }
};

// The first pixel and the first output of a block's tile.
struct Corner {
  int pixel;
  int output;
  int group;
};

// Fills the stages. A thread copies the same chunk of a few lines.
template <class T, class Tile>
class StageFiller {
 public:
  __device__ StageFiller(const Windows& windows, const Corner& corner, const T* source, const T* filters)
      : windows_(windows),
        source_(source),
        filters_(filters),
        first_filter_((corner.group * windows.outputs + corner.output + line()) * windows.filter_length()),
        filters_left_(windows.outputs - corner.output - line()) {
    UNROLL
    for (int i = 0; i < kPixels; ++i) starts_[i] = windows.WindowOf(corner.pixel + line(i), corner.group);
  }

  __device__ __forceinline__ void Fill(unsigned stage, int step) const {
    const Column column = windows_.ColumnAt((step * Tile::kChunks + chunk()) * kChunk<T>);
    UNROLL
    for (int i = 0; i < kPixels; ++i) {
      CopyChunk(stage + Tile::ChunkAt(line(i), chunk()), source_, starts_[i].offset + column.distance.offset,
                windows_.ChannelsAt(starts_[i], column), windows_.depth);
    }
    UNROLL
    for (int i = 0; i < CeilDiv(Tile::kColumns, Tile::kLinesAtOnce); ++i) {
      if (Tile::kColumns < Tile::kLinesAtOnce && line() >= Tile::kColumns) break;
      const bool exists = column.channels > 0 && i * Tile::kLinesAtOnce < filters_left_;
      const unsigned offset = first_filter_ + i * Tile::kLinesAtOnce * windows_.filter_length() + column.filter_offset;
      CopyAligned(stage + Tile::ChunkAt(Tile::kRows + line(i), chunk()), filters_ + (exists ? offset : 0), exists);
    }
  }

 private:
  static constexpr int kPixels = Tile::kRows / Tile::kLinesAtOnce;

  __device__ static int chunk() { return static_cast<int>(threadIdx.x % Tile::kChunks); }
  __device__ static int line(int i = 0) {
    return static_cast<int>(threadIdx.x / Tile::kChunks) + i * Tile::kLinesAtOnce;
  }

  const Windows& windows_;
  const T* source_;
  const T* filters_;
  unsigned first_filter_;
  int filters_left_;
  Place starts_[kPixels];
};

// One warp's share of the tile.
template <class T, class Tile>
class WarpProduct {
 public:
  __device__ __forceinline__ void Add(unsigned stage) {
    UNROLL
    for (int pair = 0; pair < Tile::kChunks / 2; pair += Tile::kSlices) {
      const int chunk = 2 * (pair + slice());
      const int filter_line = Tile::kRows + first_column() + lane() % 8 + lane() / 16 * 8;
      const unsigned filters = stage + Tile::ChunkAt(filter_line, chunk + lane() / 8 % 2);
      const unsigned pixels = stage + Tile::ChunkAt(first_row() + lane() % 16, chunk + lane() / 16);
      constexpr int kLineBytes = Tile::kChunks * kChunkBytes;  // Eight lines on, the permutation is the same.
      std::uint32_t b[kAcross][2];
      UNROLL
      for (int j = 0; j < kAcross; j += 2) {
        LoadMatrices<false>(filters + 8 * j * kLineBytes, b[j][0], b[j][1], b[j + 1][0], b[j + 1][1]);
      }
      sums_.Add([&](int i, std::uint32_t (
                               &a)[4]) { LoadMatrices<false>(pixels + 16 * i * kLineBytes, a[0], a[1], a[2], a[3]); },
                b);
    }
  }

  __device__ __forceinline__ void Share(float* shared) const {
    sums_.ForEachPair(lane(), [&](int row, int column, float2 pair) {
      *reinterpret_cast<float2*>(shared + Tile::SumAt(slice(), first_row() + row, first_column() + column)) = pair;
    });
  }

 private:
  static constexpr int kAcross = Tile::kWarpColumns / 8;

  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarp); }
  __device__ static unsigned warp() { return threadIdx.x / kWarp; }
  __device__ static int first_row() { return static_cast<int>(warp() % Tile::kWarpsDown) * Tile::kWarpRows; }
  __device__ static int first_column() {
    return static_cast<int>(warp() / Tile::kWarpsDown % Tile::kWarpsAcross) * Tile::kWarpColumns;
  }
  __device__ static int slice() {
    return Tile::kSlices == 1 ? 0 : static_cast<int>(warp() / (Tile::kWarpsDown * Tile::kWarpsAcross));
  }

  WarpSums<T, Tile::kWarpRows / 16, kAcross> sums_;
};

// Applies the epilogue to the shared sums and stores them. A thread keeps to N channels, and walks down the rows.
template <int N, class Tile, class T>
__device__ __forceinline__ void StoreTile(const Windows& windows, const Corner& corner, const float* shared,
                                          const float* bias, const ApplyEpilogue<T, Activation>& epilogue) {
  constexpr int kAcross = Tile::kColumns / N;
  constexpr int kDown = kThreads / kAcross;
  constexpr int kPiece = Min(N, 4);
  const int column = static_cast<int>(threadIdx.x % kAcross) * N;
  const int rows = Min(Tile::kRows, windows.pixels - corner.pixel);
  int row = static_cast<int>(threadIdx.x / kAcross);
  if (corner.output + column >= windows.outputs || row >= rows) return;
  const int channel = corner.group * windows.outputs + corner.output + column;
  const Pack<float, N> shift = Load<N>(bias + column);
  int next = windows.ResultOffset(corner.pixel + row) + channel;
  Pack<T, N> next_residual = LoadIfPresent<N>(epilogue.residual, next);
#pragma unroll 1
  for (; row < rows; row += kDown) {
    const int index = next;
    const Pack<T, N> residual = next_residual;
    if (row + kDown < rows) {
      next = windows.ResultOffset(corner.pixel + row + kDown) + channel;
      next_residual = LoadIfPresent<N>(epilogue.residual, next);
    }
    Lanes<N> sum = MakeLanes<N>([&](int j) { return shift[j]; });
    UNROLL
    for (int i = 0; i < Tile::kSlices * N; i += kPiece) {
      const Pack<float, kPiece> piece = Load<kPiece>(shared + Tile::SumAt(i / N, row, column + i % N));
      UNROLL
      for (int j = 0; j < kPiece; ++j) sum[i % N + j] += piece[j];
    }
    epilogue.Finish(sum, residual, index);
  }
}

// Starts to bring the tile's residual into the cache, where it will be by the time that the sums are done.
template <class Tile, class T>
__device__ __forceinline__ void PrefetchResidual(const Windows& windows, const Corner& corner, const T* residual) {
  constexpr int kSpan = 64 / static_cast<int>(sizeof(T));
  constexpr int kAcross = Tile::kColumns / kSpan;
  for (int i = static_cast<int>(threadIdx.x); residual != nullptr && i < Tile::kRows * kAcross; i += kThreads) {
    const int pixel = corner.pixel + i / kAcross;
    const int output = corner.output + i % kAcross * kSpan;
    if (pixel >= windows.pixels || output >= windows.outputs) continue;
    const T* address = residual + windows.ResultOffset(pixel) + corner.group * windows.outputs + output;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
  }
}

// Neighbouring blocks take the tiles across one set of pixels, so that those are read from memory once.
template <class T, class Tile>
__global__ void __launch_bounds__(kThreads, sizeof(T) == 2 ? Tile::kBlocks : 2)
    MultiplyTiles(Windows windows, Divisor across, const T* source, const T* filters,
                  ApplyEpilogue<T, Activation> epilogue) {
  extern __shared__ __align__(128) float shared[];
  __shared__ __align__(16) float bias[Tile::kColumns];
  const int down = across.Divide(static_cast<int>(blockIdx.x));
  const Corner corner{down * Tile::kRows, static_cast<int>(blockIdx.x - down * across.value()) * Tile::kColumns,
                      static_cast<int>(blockIdx.y)};
  const StageFiller<T, Tile> filler(windows, corner, source, filters);
  gpu::AwaitEarlierKernels();

  const int output = corner.output + static_cast<int>(threadIdx.x);
  const bool has_bias = epilogue.bias != nullptr && threadIdx.x < Tile::kColumns && output < windows.outputs;
  const float own_bias = has_bias ? epilogue.bias[corner.group * windows.outputs + output] : 0;
  PrefetchResidual<Tile>(windows, corner, epilogue.residual);

  WarpProduct<T, Tile> product;
  const unsigned stages = SharedAddress(shared);
  RunPipeline(
      CeilDiv(windows.length, Tile::kChunks * kChunk<T>),
      [&](int stage, int step) { filler.Fill(stages + stage * Tile::kStageBytes, step); },
      [&](int stage) { product.Add(stages + stage * Tile::kStageBytes); });
  product.Share(shared);
  if (threadIdx.x < Tile::kColumns) bias[threadIdx.x] = own_bias;
  __syncthreads();

  if (windows.outputs % kWide == 0) {
    StoreTile<kWide, Tile>(windows, corner, shared, bias, epilogue);
  } else if (windows.outputs % 2 == 0) {
    StoreTile<2, Tile>(windows, corner, shared, bias, epilogue);
  } else {
    StoreTile<1, Tile>(windows, corner, shared, bias, epilogue);
  }
}

}  // namespace

template <class T>
void Multiply(int tile, const Windows& windows, const T* source, const T* filters,
              const ApplyEpilogue<T, Activation>& epilogue) {
  const auto start = [&]<class Tile>(Tile /*unused*/) {
    const int across = CeilDiv(windows.outputs, Tile::kColumns);
    const dim3 blocks(across * CeilDiv(windows.pixels, Tile::kRows), windows.groups);
    gpu::StartKernel(MultiplyTiles<T, Tile>, gpu::Grid{blocks, Tile::kSharedBytes}, windows, Divisor(across), source,
                     filters, epilogue);
  };
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    ((tile == kIndex ? start(Tile<kIndex>{}) : void()), ...);
  }(std::make_integer_sequence<int, kTiles.size()>{});
}

#define INSTANTIATE_MULTIPLY(T, ...) \
  template void Multiply(int, const Windows&, const T*, const T*, const ApplyEpilogue<T, Activation>&);
FRAMEWORK_ELEMENT_TYPES(INSTANTIATE_MULTIPLY, )

}  // namespace implicit_gemm

INSTANTIATE_TYPED_KERNEL(Indices, implicit_gemm::PackFilters);

}  // namespace framework
