// Matrix products within one thread, against weights that are already cut into panels two vectors wide. BLAS would cut
// them again on every call, which at a batch of one costs a third as much as the product itself.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/cpu/vectors.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/portable.hpp"

namespace framework::cpu {

// Both comparisons let NaN through.
template <int W>
HOST_DEVICE Vector<W> Clamped(Vector<W> value, const Vector<W>& ceiling) {
  value = Vector<W>{} > value ? Vector<W>{} : value;
  return ceiling < value ? ceiling : value;
}

template <int W>
HOST_DEVICE Vector<W> Rectified(const Vector<W>& value, const HostEpilogue& epilogue) {
  if (!epilogue.relu) return value;
  return epilogue.relu->negative_slope != 0 ? epilogue.relu->Value(value)
                                            : Clamped<W>(value, Vector<W>{} + epilogue.ceiling);
}

// Stores the results for some channels from `channel` on, at `index` in y.
template <int W>
HOST_DEVICE void StoreWithEpilogue(Vector<W> value, const HostEpilogue& epilogue, std::int64_t channel,
                                   std::int64_t index, float* y) {
  if (epilogue.bias != nullptr) value += LoadVector<W>(epilogue.bias + channel);
  if (epilogue.residual != nullptr) value += LoadVector<W>(epilogue.residual + index);
  StoreVector(y + index, Rectified<W>(value, epilogue));
}

// Where a vector of results belongs.
struct Place {
  std::int64_t channel;
  std::int64_t index;
};

// Stores the first `count` of N vectors, with the whole epilogue. place_of(i) returns the Place of vector i. Vectors
// may overlap, since nothing is read back from y.
template <int W, int N, class PlaceOf>
HOST_DEVICE void StoreTile(Vector<W> (&sums)[N], int count, const HostEpilogue& epilogue, const PlaceOf& place_of,
                           float* y) {
  // Each step goes over all the vectors, so that it is chosen once.
  const auto for_each = [&](const auto& step) {
#pragma GCC unroll 16
    for (int i = 0; i < N; ++i) {
      if (i < count) step(sums[i], i);
    }
  };
  if (const float* bias = epilogue.bias)
    for_each([&](Vector<W>& sum, int i) { sum += LoadVector<W>(bias + place_of(i).channel); });
  if (const float* residual = epilogue.residual)
    for_each([&](Vector<W>& sum, int i) { sum += LoadVector<W>(residual + place_of(i).index); });
  if (epilogue.other_activation != nullptr) {
    alignas(sizeof(Vector<W>)) float tile[N * W];
    for_each([&](const Vector<W>& sum, int i) { StoreVector(tile + i * W, sum); });
    epilogue.ActivateStored(tile, count * W);
    for_each([&](Vector<W>& sum, int i) { sum = LoadVector<W>(tile + i * W); });
  } else if (epilogue.relu && epilogue.relu->negative_slope == 0) {
    const Vector<W> ceiling = Vector<W>{} + epilogue.ceiling;
    for_each([&](Vector<W>& sum, int /*i*/) { sum = Clamped<W>(sum, ceiling); });
  } else if (const std::optional<activations::Relu> relu = epilogue.relu) {
    for_each([&](Vector<W>& sum, int /*i*/) { sum = relu->Value(sum); });
  }
  for_each([&](const Vector<W>& sum, int i) { StoreVector(y + place_of(i).index, sum); });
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
  const float* scales;
  std::int64_t inputs;  // These two count the channels of one group.
  std::int64_t outputs;
  std::int64_t cells;
  bool backward;

  static FilterView Of(const ConvolutionGeometry& g, const Filters& filters, bool backward) {
    return {filters.values,
            filters.scales,
            (backward ? g.out_channels : g.in_channels) / g.groups,
            (backward ? g.in_channels : g.out_channels) / g.groups,
            g.kernel_area(),
            backward};
  }

  FilterView Group(std::int64_t group) const {
    FilterView view = *this;
    view.values += group * inputs * outputs * cells;
    if (scales != nullptr) view.scales += group * outputs;
    return view;
  }

  const float* AddressOf(std::int64_t input, std::int64_t output, std::int64_t cell) const {
    return backward ? values + (input * outputs + output + 1) * cells - 1 - cell
                    : values + (output * inputs + input) * cells + cell;
  }
  float At(std::int64_t input, std::int64_t output, std::int64_t cell) const {
    return *AddressOf(input, output, cell) * (scales != nullptr ? scales[output] : 1);
  }

  // Returns the same weight of W consecutive outputs.
  template <int W>
  HOST_DEVICE Vector<W> Gather(std::int64_t input, std::int64_t output, std::int64_t cell) const {
    const float* first = AddressOf(input, output, cell);
    const std::int64_t stride = backward ? cells : inputs * cells;
    Vector<W> vector{};
#pragma GCC unroll 16
    for (int lane = 0; lane < W; ++lane) vector[lane] = first[lane * stride];
    return scales != nullptr ? vector * LoadVector<W>(scales + output) : vector;
  }
};

// Returns the geometry of the convolution that computes the gradient of x. The strides have to be 1.
inline ConvolutionGeometry Reversed(ConvolutionGeometry g) {
  std::swap(g.in_channels, g.out_channels);
  for (ConvolutionGeometry::Axis& axis : std::span(g.axis, g.num_axes)) {
    std::swap(axis.in, axis.out);
    axis.pad = (axis.kernel - 1) * axis.dilation - axis.pad;
  }
  return g;
}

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
