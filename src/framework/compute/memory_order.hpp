// Where the axes of a shape lie in memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "framework/blob.hpp"

namespace framework {

// Puts one entry for each axis in order from the slowest-varying axis to the fastest.
template <class Entry>
std::vector<Entry> InMemoryOrder(std::vector<Entry> axes, Layout layout) {
  if (layout == Layout::kChannelsLast && axes.size() > 2) std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

// Returns the distance between neighbours along an axis, in elements.
inline std::int64_t StrideOf(const Blob& blob, int axis, Device device) {
  const std::int64_t plain = blob.count(axis + 1);
  if (blob.format(device).layout == Layout::kPlain || axis == 0) return plain;
  return axis == 1 ? 1 : plain * blob.channels();
}

}  // namespace framework
