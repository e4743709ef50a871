// Loops in which each channel of each item has values of its own, as in global pooling and in gates.
#pragma once

#include "framework/blob.hpp"
#include "framework/kit/domains.hpp"

namespace framework {

// Returns the domain whose channel n C + c is channel c of item n, in either layout.
inline Channels PlanesOf(const Blob& blob, Device device) {
  const std::int64_t area = blob.count(2);
  if (blob.format(device).layout == Layout::kPlain) return {{.outer = 1, .channels = blob.count(0, 2), .inner = area}};
  return {.extent = {.outer = area, .channels = blob.channels()}, .images = blob.num()};
}

}  // namespace framework
