// The arithmetic of Interp: the linear rule for ResampleMaps.
#pragma once

#include <cmath>

#include "framework/layers/forks/resample_kernels.hpp"

namespace framework {

// Interpolates linearly among the `old_size` positions that follow the first `skipped`. The first and the last new
// position coincide with the first and the last of those.
struct LinearRule {
  int skipped;
  int old_size;
  int new_size;
  float step;

  static LinearRule Between(int skipped, int old_size, int new_size) {
    const float step = new_size > 1 ? static_cast<float>(old_size - 1) / static_cast<float>(new_size - 1) : 0;
    return {skipped, old_size, new_size, step};
  }

  HOST_DEVICE float SourceCoordinate(int position) const {
    return Min(step * static_cast<float>(position), static_cast<float>(old_size - 1));
  }
  HOST_DEVICE Span Sources(int position) const {
    const auto near = static_cast<int>(SourceCoordinate(position));
    return {skipped + near, skipped + Min(near + 2, old_size)};
  }
  HOST_DEVICE Span Targets(int old) const {
    const auto position = static_cast<float>(old - skipped);
    if (old < skipped || old >= skipped + old_size) return {0, 0};
    if (step == 0) return {0, new_size};
    return {static_cast<int>(Max((position - 1) / step, 0.F)),
            static_cast<int>(Min((position + 1) / step + 1, static_cast<float>(new_size)))};
  }
  HOST_DEVICE float Weight(int position, int old) const {
    return Max(1 - fabsf(SourceCoordinate(position) - static_cast<float>(old - skipped)), 0.F);
  }
};

}  // namespace framework
