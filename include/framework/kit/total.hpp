// Sums of terms that a kernel makes up, such as the losses of a batch.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {

// Adds up `count` terms for each of `totals` results. Term k of result r has the index r * count + k.
// The .cu file says INSTANTIATE_KERNEL(ChannelSums, Total<Terms>).
template <class Terms>
void AddUp(Device device, Workspace& workspace, std::int64_t count, const Terms& terms, std::int64_t totals = 1) {
  Launch(device, ChannelSums{{.outer = 1, .channels = totals, .inner = count}, &workspace}, Total<Terms>{{}, terms});
}

}  // namespace framework
