// The order in which the implicit GEMM wants a layer's weights, and gives their gradient.
#pragma once

#include <cstdint>

#include "framework/kit/divisor.hpp"
#include "framework/kit/lanes.hpp"

namespace framework::implicit_gemm {

// A packed filter belongs to one channel of the result. It runs over the taps, and within each over the padded depth.
// Narrow groups would leave the tensor cores idle, so several are merged into one, with zeros where they do not meet.
struct FilterPacking {
  int groups;            // The number of groups after merging.
  int merged;            // How many of the layer's groups each one holds.
  Divisor own_outputs;   // The result's channels in one of the layer's groups.
  Divisor own_depth;     // The source's channels in one of the layer's groups.
  Divisor padded_depth;  // Those of a merged group, rounded up to whole chunks.
  Divisor taps;
  bool transposed;  // The result is the gradient of the layer's input.

  HOST_DEVICE std::int64_t count() const {
    return std::int64_t{groups} * merged * own_outputs.value() * taps.value() * padded_depth.value();
  }

  // Returns the index among the layer's weights of a packed one, or -1 for a zero.
  HOST_DEVICE std::int64_t MasterIndex(std::int64_t index) const {
    std::int64_t sources_group = padded_depth.TakeFrom(index);
    const std::int64_t source = own_depth.TakeFrom(sources_group);
    const std::int64_t tap = taps.TakeFrom(index);
    const std::int64_t output = own_outputs.TakeFrom(index);
    if (sources_group != (index & (merged - 1))) return -1;
    const std::int64_t in_group =
        transposed ? source * own_outputs.value() + output : output * own_depth.value() + source;
    return (index * own_outputs.value() * own_depth.value() + in_group) * taps.value() + tap;
  }
};

// This runs over Indices, one for each packed weight.
template <class T>
struct PackFilters {
  FilterPacking packing;
  const float* master;
  T* packed;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t from = packing.MasterIndex(i);
    StoreOne(packed + i, from < 0 ? 0 : master[from]);
  }
};

}  // namespace framework::implicit_gemm
