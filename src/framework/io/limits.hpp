// The most that a net's files may declare. docs/troubleshooting.md lists every limit.
#pragma once

#include "framework/error.hpp"

namespace framework {

inline constexpr int kMaxLayers = 100'000;
// Layers and blobs together. A weights file also has the Split layers that its net inserted.
inline constexpr int kMaxStoredItems = 10 * kMaxLayers;

inline Error TooManyLayers(const Origin& origin) {
  return {origin, Text("the net has more than ", kMaxLayers, " layers, which is the limit; check what generated it")};
}

}  // namespace framework
