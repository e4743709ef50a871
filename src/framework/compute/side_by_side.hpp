// Two jobs that share the GPU, for kernels that are too small to fill it alone.
#pragma once

#include <functional>

#include "framework/core/recording.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/kit/portable.hpp"

namespace framework {

// In a CUDA graph the jobs become two branches, so neither may write what the other uses, a workspace included.
// Elsewhere they run in turn.
inline void SideBySide(const std::function<void()>& first, const std::function<void()>& second) {
  if constexpr (kWithCuda) {
    if (Recording::Active() != nullptr) {
      gpu::CaptureBranches(first, second);
      return;
    }
  }
  first();
  second();
}

}  // namespace framework
