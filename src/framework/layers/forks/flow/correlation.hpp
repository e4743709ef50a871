// The kernels of Correlation.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/math.hpp"

namespace framework {

struct CorrelationGeometry {
  Images bottom;
  Images top;
  int corner;  // The row and the column at which the first patch starts, in the bottom without its padding.
  int patch;
  int patch_stride;
  int radius;  // The displacements go this many steps each way.
  int step;
  bool subtracts;

  HOST_DEVICE int side() const { return 2 * radius + 1; }
  HOST_DEVICE float share() const { return 1 / static_cast<float>(bottom.channels * patch * patch); }
  HOST_DEVICE float At(const float* plane, int row, int column) const {
    const bool is_inside = row >= 0 && row < bottom.height && column >= 0 && column < bottom.width;
    return is_inside ? plane[std::int64_t{row} * bottom.width + column] : 0;
  }
  // These return the first and the last of `count` patches that hold a row or a column.
  HOST_DEVICE int FirstPatch(int at) const {
    return at - corner < patch ? 0 : (at - corner - patch) / patch_stride + 1;
  }
  HOST_DEVICE int LastPatch(int at, int count) const {
    return at < corner ? -1 : Min((at - corner) / patch_stride, count - 1);
  }
};

// Runs over Indices, one for each element of the top.
struct Correlate {
  CorrelationGeometry g;
  const float* first;
  const float* second;
  float* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Position p = g.top.PositionOf(i);
    const int down = (static_cast<int>(p.channel) / g.side() - g.radius) * g.step;
    const int across = (static_cast<int>(p.channel) % g.side() - g.radius) * g.step;
    const int top = g.corner + p.row * g.patch_stride;
    const int left = g.corner + p.column * g.patch_stride;
    float sum = 0;
    for (int row = top; row < top + g.patch; ++row) {
      for (int column = left; column < left + g.patch; ++column) {
        for (std::int64_t channel = 0; channel < g.bottom.channels; ++channel) {
          const std::int64_t plane = g.bottom.PlaneStart(p.image, channel);
          const float a = g.At(first + plane, row, column);
          const float b = g.At(second + plane, row + down, column + across);
          sum += g.subtracts ? fabsf(a - b) : a * b;
        }
      }
    }
    y[i] = sum * g.share();
  }
};

// Runs over Indices, one for each element of the bottom `own`, which is the first or the second.
struct CorrelationGradient {
  CorrelationGeometry g;
  bool is_second;
  const float* own;
  const float* other;
  const float* dy;
  float* dx;

  // Sums the gradients of one displacement over the patches that hold a pixel of the first bottom.
  HOST_DEVICE float Through(const float* plane, int row, int column) const {
    if (g.patch == 1 && g.patch_stride == 1) {  // FlowNet's and PWC-Net's patches are single pixels.
      const int y = row - g.corner;
      const int x = column - g.corner;
      return y >= 0 && y < g.top.height && x >= 0 && x < g.top.width ? plane[std::int64_t{y} * g.top.width + x] : 0;
    }
    float sum = 0;
    for (int y = g.FirstPatch(row); y <= g.LastPatch(row, g.top.height); ++y) {
      for (int x = g.FirstPatch(column); x <= g.LastPatch(column, g.top.width); ++x) {
        sum += plane[std::int64_t{y} * g.top.width + x];
      }
    }
    return sum;
  }

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Position p = g.bottom.PositionOf(i);
    const float* others = other + g.bottom.PlaneStart(p.image, p.channel);
    const int step = is_second ? -g.step : g.step;
    float sum = 0;
    const float* plane = dy + g.top.PlaneStart(p.image, 0);
    for (int down = -g.radius; down <= g.radius; ++down) {
      for (int across = -g.radius; across <= g.radius; ++across, plane += std::int64_t{g.top.height} * g.top.width) {
        const int row = p.row + down * step;
        const int column = p.column + across * step;
        const float partner = g.At(others, row, column);
        sum += (g.subtracts ? Sign(own[i] - partner) : partner) *
               (is_second ? Through(plane, row, column) : Through(plane, p.row, p.column));
      }
    }
    dx[i] = sum * g.share();
  }
};

}  // namespace framework
