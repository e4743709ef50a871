// The arithmetic of Interp: the linear rule for ResampleMaps.
#pragma once

#include <cmath>

#include "framework/layers/forks/resample_kernels.hpp"

namespace framework {

// Linear between `old_size` places from `skipped` on, with the first and the last of both sizes lined up.
struct LinearRule {
  int skipped;
  int old_size;
  int new_size;
  float step;

  static LinearRule Between(int skipped, int old_size, int new_size) {
    const float step = new_size > 1 ? static_cast<float>(old_size - 1) / static_cast<float>(new_size - 1) : 0;
    return {skipped, old_size, new_size, step};
  }

  HOST_DEVICE float Position(int place) const {
    return Min(step * static_cast<float>(place), static_cast<float>(old_size - 1));
  }
  HOST_DEVICE Span Sources(int place) const {
    const auto near = static_cast<int>(Position(place));
    return {skipped + near, skipped + Min(near + 2, old_size)};
  }
  HOST_DEVICE Span Targets(int old) const {
    const auto position = static_cast<float>(old - skipped);
    if (old < skipped || old >= skipped + old_size) return {0, 0};
    if (step == 0) return {0, new_size};
    return {static_cast<int>(Max((position - 1) / step, 0.F)),
            static_cast<int>(Min((position + 1) / step + 1, static_cast<float>(new_size)))};
  }
  HOST_DEVICE float Weight(int place, int old) const {
    return Max(1 - fabsf(Position(place) - static_cast<float>(old - skipped)), 0.F);
  }
};

}  // namespace framework
