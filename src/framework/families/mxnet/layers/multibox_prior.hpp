// The kernel of MultiBoxPrior.
#pragma once

#include <cstdint>

#include "framework/box.hpp"
#include "framework/kit/domains.hpp"

namespace framework::mxnet {

struct AnchorShape {
  float size;
  float root_of_ratio;
};

struct GridAxis {
  std::int64_t cells;
  float step;
  float offset;

  HOST_DEVICE float Centre(std::int64_t cell) const { return (static_cast<float>(cell) + offset) * step; }
};

// Runs over Indices, one for each anchor.
struct LayOutAnchors {
  const AnchorShape* shapes;
  std::int64_t per_cell;
  GridAxis rows;
  GridAxis columns;
  bool clip;
  float* anchors;

  HOST_DEVICE void operator()(std::int64_t anchor) const {
    std::int64_t row = anchor;
    const AnchorShape shape = shapes[TakeCoordinate(row, per_cell)];
    const float x = columns.Centre(TakeCoordinate(row, columns.cells));
    const float width =
        shape.size * static_cast<float>(rows.cells) / static_cast<float>(columns.cells) * shape.root_of_ratio;
    const auto box = detection::Box::Around(x, rows.Centre(row), width, shape.size / shape.root_of_ratio);
    (clip ? Clamped(box) : box).CopyTo(anchors + 4 * anchor);
  }
};

}  // namespace framework::mxnet
