#include "framework/gpu/convert.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework::gpu {
namespace {

constexpr int kTile = 32;

template <class From, class To>
struct Cast {
  const From* from;
  To* to;
  bool accumulate;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto value = Load<N>(from + i);
    const auto before = LoadIfPresent<N>(accumulate ? to : nullptr, i);
    Store(to + i, MakeLanes<N>([&](int lane) { return accumulate ? before[lane] + value[lane] : value[lane]; }));
  }
};

// Each of many `rows` x `columns` matrices becomes its transpose.
template <class From, class To>
struct Transpose {
  const From* from;
  To* to;
  bool accumulate;
  std::int64_t rows;
  std::int64_t columns;

  HOST_DEVICE void Put(std::int64_t i, float value) const {
    StoreOne(to + i, accumulate ? LoadOne(to + i) + value : value);
  }
};

// Computes a few elements of the result for each of its Indices. When a side is short,
// neighbouring threads read the same few cache lines.
template <class From, class To>
struct TransposeByElements : Transpose<From, To> {
  static constexpr int kInFlight = 4;

  Divisor by_rows;
  Divisor by_columns;
  std::int64_t count;

  HOST_DEVICE std::int64_t threads() const { return CeilDiv<std::int64_t>(count, kInFlight); }

  HOST_DEVICE void operator()(std::int64_t thread) const {
    float values[kInFlight];
    UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      const std::int64_t i = Min(thread + k * threads(), count - 1);
      std::int64_t matrix = i;
      const std::int64_t row = by_rows.TakeFrom(matrix);
      const std::int64_t column = by_columns.TakeFrom(matrix);
      values[k] = LoadOne(this->from + (matrix * this->rows + row) * this->columns + column);
      if (this->accumulate) values[k] += LoadOne(this->to + i);
    }
    UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      if (const std::int64_t i = thread + k * threads(); i < count) StoreOne(this->to + i, values[k]);
    }
  }
};

template <class From, class To>
__global__ void __launch_bounds__(kThreads) TransposeByTiles(std::int64_t tiles, Transpose<From, To> job) {
  AwaitEarlierKernels();
  __shared__ float tile[kTile][kTile + 1];  // The spare column keeps a column's elements in different banks.
  const int x = static_cast<int>(threadIdx.x) % kTile;
  const int first_y = static_cast<int>(threadIdx.x) / kTile;
  for (std::int64_t index = blockIdx.x; index < tiles; index += gridDim.x) {
    std::int64_t matrix = index;
    const std::int64_t column = TakeCoordinate(matrix, CeilDiv<std::int64_t>(job.columns, kTile)) * kTile;
    const std::int64_t row = TakeCoordinate(matrix, CeilDiv<std::int64_t>(job.rows, kTile)) * kTile;
    const std::int64_t start = matrix * job.rows * job.columns;
    for (int y = first_y; y < kTile; y += kThreads / kTile) {
      if (row + y < job.rows && column + x < job.columns) {
        tile[y][x] = LoadOne(job.from + start + (row + y) * job.columns + column + x);
      }
    }
    __syncthreads();
    for (int y = first_y; y < kTile; y += kThreads / kTile) {
      if (column + y < job.columns && row + x < job.rows)
        job.Put(start + (column + y) * job.rows + row + x, tile[x][y]);
    }
    __syncthreads();
  }
}

template <class From, class To>
void ConvertTyped(const Extent& extent, const From* from, Layout from_layout, To* to, Layout to_layout,
                  bool accumulate) {
  if (from_layout == to_layout || extent.channels == 1 || extent.inner == 1) {
    Loop(Elements{extent.count()}, Cast<From, To>{from, to, accumulate});
    return;
  }
  const bool from_plain = from_layout == Layout::kPlain;
  const Transpose<From, To> job{from, to, accumulate, from_plain ? extent.channels : extent.inner,
                                from_plain ? extent.inner : extent.channels};
  if (Min(job.rows, job.columns) < kTile / 2) {
    const TransposeByElements<From, To> kernel{job, Divisor(job.rows), Divisor(job.columns), extent.count()};
    Loop(Indices{kernel.threads()}, kernel);
  } else if (extent.outer > 0) {
    const std::int64_t tiles =
        extent.outer * CeilDiv<std::int64_t>(job.rows, kTile) * CeilDiv<std::int64_t>(job.columns, kTile);
    StartKernel(TransposeByTiles<From, To>, BlocksFor(tiles * kThreads), tiles, job);
  }
}

}  // namespace

void Convert(const Extent& extent, const void* from, Format from_format, void* to, Format to_format, bool accumulate) {
  WithType(from_format.type, [&]<class From>() {
    WithType(to_format.type, [&]<class To>() {
      ConvertTyped(extent, static_cast<const From*>(from), from_format.layout, static_cast<To*>(to), to_format.layout,
                   accumulate);
    });
  });
}

}  // namespace framework::gpu
