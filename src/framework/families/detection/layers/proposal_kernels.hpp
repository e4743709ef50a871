// The kernels of Proposal. Boxes are in pixels, and their corners are the first and the last pixel inside them.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/box.hpp"
#include "framework/families/detection/ranking.hpp"

namespace framework::detection {

// Runs over Indices, one for each of rows x columns x anchors. A box that is too small gets kNoScore.
struct DecodeAnchors {
  struct Anchor {
    float width;
    float height;
  };

  const Anchor* anchors;
  std::int64_t per_cell;
  std::int64_t rows;
  std::int64_t columns;
  float stride;
  float base_size;
  float min_size;
  const float* objectness;  // 2 x anchors x rows x columns, the background first.
  const float* offsets;     // anchors x 4 x rows x columns
  const float* image;       // The image's height and width, and the factor by which it has been scaled.
  Box* boxes;
  float* scores;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t area = rows * columns;
    std::int64_t cell = i;
    const std::int64_t a = TakeCoordinate(cell, per_cell);
    std::int64_t row = cell;
    const float x = static_cast<float>(TakeCoordinate(row, columns)) * stride + base_size / 2;
    const float y = static_cast<float>(row) * stride + base_size / 2;
    const float* d = offsets + 4 * a * area + cell;
    const Anchor anchor = anchors[a];
    const Box box = Clamped(Box::Around(x + d[0] * anchor.width, y + d[area] * anchor.height,
                                        anchor.width * expf(d[2 * area]), anchor.height * expf(d[3 * area])),
                            image[1] - 1, image[0] - 1);
    const float scaled_min_size = min_size * image[2];
    const bool large_enough = box.width() + 1 >= scaled_min_size && box.height() + 1 >= scaled_min_size;
    boxes[i] = box;
    scores[i] = large_enough ? objectness[(per_cell + a) * area + cell] : float{kNoScore};
  }
};

// Runs over Indices, one for each row of the top. `row_scores` may be null.
struct WriteProposals {
  const int* chosen;
  const Box* boxes;
  const float* scores;
  float* rows;
  float* row_scores;

  HOST_DEVICE void operator()(std::int64_t i) const {
    rows[5 * i] = 0;
    boxes[chosen[i]].CopyTo(rows + 5 * i + 1);
    if (row_scores != nullptr) row_scores[i] = scores[chosen[i]];
  }
};

}  // namespace framework::detection
