// The arithmetic of Unpooling without a mask: the rule for ResampleMaps.
#pragma once

#include "framework/layers/forks/resample_kernels.hpp"

namespace framework {

// Old position i goes to the window of `kernel` new positions from i stride on, which is cut to the new size.
struct WindowRule {
  int old_size;
  int new_size;
  int kernel;
  int stride;
  bool clamps;  // A window of one position that would start outside is at the end, where the last value wins.
  bool shares;  // A value is divided by the size of its window.

  HOST_DEVICE Span Sources(int position) const {
    if (clamps && position == new_size - 1 && (old_size - 1) * stride >= position) return {old_size - 1, old_size};
    return {position < kernel ? 0 : (position - kernel) / stride + 1, Min(position / stride + 1, old_size)};
  }
  HOST_DEVICE Span Targets(int old) const {
    const int first = clamps ? Min(old * stride, new_size - 1) : old * stride;
    return {first, Min(first + kernel, new_size)};
  }
  HOST_DEVICE float Weight(int /*position*/, int old) const {
    const Span window = Targets(old);
    return shares ? 1 / static_cast<float>(window.end - window.first) : 1;
  }
};

}  // namespace framework
