// The bins of ROIWarping, for the kernels of ROIAlign.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/layers/forks/roi_kernels.hpp"

namespace framework {

// A bin is one linearly interpolated sample at its start, between corners that are rounded to whole cells.
struct WarpedBins {
  HOST_DEVICE static Range Cover(const RoiAxis& axis, std::int64_t box, int bin, float from, float to) {
    float* weights = axis.WeightsOf(box, bin);
    for (int cell = 0; cell < axis.cells; ++cell) weights[cell] = 0;
    const float start = roundf(from);
    const float at = start + static_cast<float>(bin) * (Max(roundf(to) - start, 0.F) / static_cast<float>(axis.bins));
    const auto cells = static_cast<float>(axis.cells);
    if (at < -0.5F || at > cells - 0.5F) return {0, 0};
    const float inside = Min(Max(at, 0.F), cells - 1);
    const int low = static_cast<int>(inside);
    const int high = Min(low + 1, axis.cells - 1);
    weights[high] = inside - static_cast<float>(low);
    weights[low] = 1 - (inside - static_cast<float>(low));
    return {low, high + 1};
  }
};

}  // namespace framework
