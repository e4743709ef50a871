// Matrix products within one thread, against weights that are already cut into panels two vectors wide. BLAS would cut
// them again on every call, which at a batch of one costs a third as much as the product itself.
//
// Code in here is a template on W, the floats in a vector, and runs under ForEachWithVectors.
#pragma once

#include <cstdint>
#include <cstring>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/cpu/instruction_set.hpp"
#include "framework/kit/cpu/threads.hpp"
#include "framework/kit/portable.hpp"

namespace framework::cpu {

template <int W>
struct VectorOf {
  using Type [[gnu::vector_size(W * sizeof(float))]] = float;
};
template <int W>
using Vector = VectorOf<W>::Type;

template <int W>
HOST_DEVICE Vector<W> LoadVector(const float* address) {
  Vector<W> vector;
  std::memcpy(&vector, address, sizeof(vector));
  return vector;
}

template <class V>
HOST_DEVICE void StoreVector(float* address, const V& vector) {
  std::memcpy(address, &vector, sizeof(vector));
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

// Stores the results for some channels from `channel` on, at `index` in y.
template <int W>
HOST_DEVICE void StoreWithEpilogue(Vector<W> value, const HostEpilogue& epilogue, std::int64_t channel,
                                   std::int64_t index, float* y) {
  if (epilogue.bias != nullptr) value += LoadVector<W>(epilogue.bias + channel);
  if (epilogue.residual != nullptr) value += LoadVector<W>(epilogue.residual + index);
  if (epilogue.relu) value = epilogue.relu->Value(value);
  StoreVector(y + index, value);
}

// Stores only the first `count` channels, by splitting the vector into halves.
template <int W>
HOST_DEVICE void StoreFirstWithEpilogue(const Vector<W>& value, std::int64_t count, const HostEpilogue& epilogue,
                                        std::int64_t channel, std::int64_t index, float* y) {
  if (count >= W) return StoreWithEpilogue<W>(value, epilogue, channel, index, y);
  if constexpr (W > 1) {
    if (count <= 0) return;
    constexpr int kHalf = W / 2;
    Vector<kHalf> halves[2];
    std::memcpy(halves, &value, sizeof(value));
    const int done = count >= kHalf ? kHalf : 0;
    if (done != 0) StoreWithEpilogue<kHalf>(halves[0], epilogue, channel, index, y);
    StoreFirstWithEpilogue<kHalf>(done != 0 ? halves[1] : halves[0], count - done, epilogue, channel + done,
                                  index + done, y);
  }
}

// The product of a matrix, whose element (row, k) is a[row * row_stride + k * depth_stride], with a panel of 2 W
// columns, whose row k starts at panel[k * panel_stride].
struct PanelProduct {
  const float* a;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t row_stride;
  std::int64_t depth_stride;
  const float* panel;
  std::int64_t panel_stride;
  std::int64_t next_panel;  // The offset of the next panel, which is prefetched while this one is used.
  // The matrix may lie in several parts, each of `depth` columns.
  std::int64_t parts = 1;
  std::int64_t part_stride = 0;

  // Calls finish(row, column, vector of results) for each row, with the column 0 and, for two vectors, W.
  template <int W, int kVectors = 2, class Finish>
  HOST_DEVICE void Run(const Finish& finish) const {
    std::int64_t row = 0;
    // Twelve sums keep two multipliers busy, and leave AVX2 just enough registers.
    for (; rows - row >= 6 && rows - row != 7 && rows - row != 8; row += 6) RunRows<W, kVectors, 6>(row, finish);
    for (; rows - row >= 4; row += 4) RunRows<W, kVectors, 4>(row, finish);
    for (; rows - row >= 3; row += 3) RunRows<W, kVectors, 3>(row, finish);
    for (; row < rows; ++row) RunRows<W, kVectors, 1>(row, finish);
  }

  template <int W, int kVectors, int kRows, class Finish>
  HOST_DEVICE void RunRows(std::int64_t first, const Finish& finish) const {
    Vector<W> sums[kRows][2] = {};
    const float* across = panel;
    for (std::int64_t part = 0; part < parts; ++part) {
      const float* column = a + first * row_stride + part * part_stride;
      for (std::int64_t k = 0; k < depth; ++k, column += depth_stride, across += panel_stride) {
        const Vector<W> left = LoadVector<W>(across);
        const Vector<W> right = LoadVector<W>(across + W);
        __builtin_prefetch(across + next_panel, 0, 2);
#pragma GCC unroll 6
        for (int row = 0; row < kRows; ++row) {
          sums[row][0] += column[row * row_stride] * left;
          if constexpr (kVectors == 2) sums[row][1] += column[row * row_stride] * right;
        }
      }
    }
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      finish(first + row, 0, sums[row][0]);
      if constexpr (kVectors == 2) finish(first + row, W, sums[row][1]);
    }
  }
};

// The weights as a forward pass uses them, or as the backward pass does, which is a convolution with each filter turned
// half round and the roles of the channels exchanged.
struct FilterView {
  const float* values;
  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t cells;
  bool backward;

  static FilterView Of(const ConvolutionGeometry& g, const Filters& filters, bool backward) {
    return {filters.values, backward ? g.out_channels : g.in_channels, backward ? g.in_channels : g.out_channels,
            g.kernel_area(), backward};
  }

  // Returns the same weight of W consecutive outputs.
  template <int W>
  HOST_DEVICE Vector<W> Gather(std::int64_t input, std::int64_t output, std::int64_t cell) const {
    const float* first = backward ? values + (input * outputs + output + 1) * cells - 1 - cell
                                  : values + (output * inputs + input) * cells + cell;
    const std::int64_t stride = backward ? cells : inputs * cells;
    Vector<W> vector{};
#pragma GCC unroll 16
    for (int lane = 0; lane < W; ++lane) vector[lane] = first[lane * stride];
    return vector;
  }
};

// Panels of weights, which are made again when the weights or the direction change.
class PanelCache {
 public:
  // Returns the panels, after calling fill(panels) if they are out of date.
  template <class Fill>
  const float* Get(const Filters& filters, bool backward, std::int64_t count, const Fill& fill) {
    if (filters.version != version_ || backward != backward_) {
      panels_.Resize(count);
      fill(panels_.Overwrite(Device::kCpu));
      version_ = filters.version;
      backward_ = backward;
    }
    return panels_.Read(Device::kCpu);
  }

 private:
  Array<float> panels_;
  std::uint64_t version_ = 0;
  bool backward_ = false;
};

}  // namespace framework::cpu
