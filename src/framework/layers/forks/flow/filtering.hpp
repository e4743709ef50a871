// The kernel of Resample and Downsample, which resize by a weighted mean around each new position.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// New position i is centred on the old coordinate i step + start.
struct FilterAxis {
  enum class Filter : std::uint8_t { kNearest, kTriangle, kCubic };

  Filter filter;
  float step;
  float start;
  float width;  // The filter is stretched by this.

  HOST_DEVICE float Centre(int position) const { return static_cast<float>(position) * step + start; }
  HOST_DEVICE float Reach() const {
    return filter == Filter::kNearest ? 0 : filter == Filter::kCubic ? 2 * width : width;
  }
  HOST_DEVICE int First(int position, int size) const {
    const float centre = Centre(position);
    return filter == Filter::kNearest ? Min(Max(static_cast<int>(roundf(centre)), 0), size - 1)
                                      : static_cast<int>(Max(ceilf(centre - Reach()), 0.F));
  }
  HOST_DEVICE int Last(int position, int size) const {
    if (filter == Filter::kNearest) return First(position, size);
    return static_cast<int>(Min(floorf(Centre(position) + Reach()), static_cast<float>(size - 1)));
  }
  // The cubic is that of Keys (1981), with a = -1/2.
  HOST_DEVICE float Weight(int position, int old) const {
    if (filter == Filter::kNearest) return 1;
    const float u = fabsf(Centre(position) - static_cast<float>(old)) / width;
    if (filter == Filter::kTriangle) return Max(1 - u, 0.F);
    return u <= 1 ? u * u * (1.5F * u - 2.5F) + 1 : u < 2 ? u * (u * (2.5F - 0.5F * u) - 4) + 2 : 0;
  }
};

// Runs over Indices, one for each element of the top.
struct FilterMaps {
  Images bottom;
  Images top;
  FilterAxis rows;
  FilterAxis columns;
  bool skips_nan;  // NaN is left out, unless it weighs over half of what the rest does.
  const float* x;
  float* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Position p = top.PositionOf(i);
    const float* plane = x + bottom.PlaneStart(p.image, p.channel);
    const int last_row = rows.Last(p.row, bottom.height);
    const int first_column = columns.First(p.column, bottom.width);
    const int last_column = columns.Last(p.column, bottom.width);
    float sum = 0;
    float weights = 0;
    float missing = 0;
    for (int row = rows.First(p.row, bottom.height); row <= last_row; ++row) {
      const float down = rows.Weight(p.row, row);
      for (int column = first_column; column <= last_column; ++column) {
        const float weight = down * columns.Weight(p.column, column);
        const float value = plane[std::int64_t{row} * bottom.width + column];
        if (skips_nan && std::isnan(value)) {
          missing += weight;
        } else {
          sum += weight * value;
          weights += weight;
        }
      }
    }
    y[i] = missing > 0 && missing > weights / 2 ? NAN : weights == 0 ? 0 : sum / weights;
  }
};

}  // namespace framework
