// Limits on the size of a net in a file. docs/troubleshooting.md lists every limit.
#pragma once

#include "framework/error.hpp"

namespace framework {

inline constexpr int kMaxLayers = 100'000;
// This limits the layers and blobs of a weights file together. Such a file also has the Split layers of its net.
inline constexpr int kMaxStoredItems = 10 * kMaxLayers;

inline Error TooManyLayers(const Origin& origin) {
  return {origin, Text("the net has more than ", kMaxLayers, " layers, which is the limit; check what generated it")};
}

}  // namespace framework
