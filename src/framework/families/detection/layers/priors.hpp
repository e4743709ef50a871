// SSD's priors, and the encodings by which four offsets turn a prior into a box (Liu et al., 2016).
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/box.hpp"
#include "framework/kit/lanes.hpp"

namespace framework::detection {

// Runs over Indices, one for each prior. `out` receives the corners of all the priors, and then all their variances.
struct LayOutPriors {
  struct Size {
    float width;
    float height;
  };

  // One of a cell's priors.
  struct Prior {
    Size size;    // In pixels.
    Size offset;  // Of its centre within the cell, in steps.
    Size shift;   // This moves the centre on, in pixels.
  };

  const Prior* priors;
  std::int64_t per_cell;
  std::int64_t columns;
  std::int64_t count;
  Size image;
  Size step;
  bool clip;
  Lanes<4> variance;
  float* out;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t row = i;
    const auto [size, offset, shift] = priors[TakeCoordinate(row, per_cell)];
    const float x = (static_cast<float>(TakeCoordinate(row, columns)) + offset.width) * step.width + shift.width;
    const float y = (static_cast<float>(row) + offset.height) * step.height + shift.height;
    const Box box = RelativeTo(Box::Around(x, y, size.width, size.height), {0, 0, image.width, image.height});
    (clip ? Clamped(box) : box).CopyTo(out + 4 * i);
    for (int k = 0; k < 4; ++k) out[4 * (count + i) + k] = variance[k];
  }
};

enum class BoxCode : std::uint8_t { kCorner, kCornerSize, kCentreSize };

HOST_DEVICE Box Decode(BoxCode code, const Box& prior, const Lanes<4>& d) {
  const float w = code == BoxCode::kCorner ? 1 : prior.width();
  const float h = code == BoxCode::kCorner ? 1 : prior.height();
  if (code == BoxCode::kCentreSize) {
    return Box::Around(prior.centre_x() + d[0] * w, prior.centre_y() + d[1] * h, w * expf(d[2]), h * expf(d[3]));
  }
  return {prior.x1 + d[0] * w, prior.y1 + d[1] * h, prior.x2 + d[2] * w, prior.y2 + d[3] * h};
}

// The inverse of Decode. Both boxes have to have an area above zero.
HOST_DEVICE Lanes<4> Encode(BoxCode code, const Box& prior, const Box& box) {
  const float w = code == BoxCode::kCorner ? 1 : prior.width();
  const float h = code == BoxCode::kCorner ? 1 : prior.height();
  if (code == BoxCode::kCentreSize) {
    return {{(box.centre_x() - prior.centre_x()) / w, (box.centre_y() - prior.centre_y()) / h, logf(box.width() / w),
             logf(box.height() / h)}};
  }
  return {{(box.x1 - prior.x1) / w, (box.y1 - prior.y1) / h, (box.x2 - prior.x2) / w, (box.y2 - prior.y2) / h}};
}

// A net's offsets with the priors that they apply to. A prediction is an index into images x priors x sets.
struct Predictions {
  const float* offsets;
  const float* priors;  // The corners and the variances, as LayOutPriors writes them.
  std::int64_t num_priors;
  std::int64_t sets;  // The number of sets of offsets for each prior: 1, or one for each class.
  BoxCode code;
  bool variance_in_target;  // If true, the offsets are not multiplied by the variances.

  HOST_DEVICE std::int64_t PriorOf(std::int64_t prediction) const {
    TakeCoordinate(prediction, sets);
    return TakeCoordinate(prediction, num_priors);
  }
  HOST_DEVICE Box Prior(std::int64_t prior) const { return Box::From(priors + 4 * prior); }
  HOST_DEVICE float Variance(std::int64_t prior, int k) const { return priors[4 * (num_priors + prior) + k]; }

  HOST_DEVICE Box Decoded(std::int64_t prediction) const {
    const std::int64_t prior = PriorOf(prediction);
    return Decode(code, Prior(prior), MakeLanes<4>([&](int k) {
                    return offsets[4 * prediction + k] * (variance_in_target ? 1 : Variance(prior, k));
                  }));
  }
};

// Runs over Indices, one for each prediction.
struct DecodeBoxes {
  Predictions predictions;
  Box* boxes;

  HOST_DEVICE void operator()(std::int64_t i) const { boxes[i] = predictions.Decoded(i); }
};

}  // namespace framework::detection
