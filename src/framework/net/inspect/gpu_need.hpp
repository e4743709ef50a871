// What a net needs on a GPU, which need not be present.
#pragma once

#include "framework/net/internals.hpp"
#include "framework/net/run/memory_need.hpp"

namespace framework {

inline MemoryNeed NeedOnGpu(const Net& net, bool backward) {
  return EstimateMemory(GraphOf(net), ExecutorOf(net).PlanFor(Device::kGpu), backward);
}

}  // namespace framework
