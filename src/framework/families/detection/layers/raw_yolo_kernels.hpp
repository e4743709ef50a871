// The kernels of the layers that read detections from the raw heads of a YOLO.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/box.hpp"
#include "framework/families/detection/detection.hpp"
#include "framework/families/detection/ranking.hpp"
#include "framework/kit/math.hpp"

namespace framework::detection {

// Runs over Indices, one for each anchor of each cell of a head. An anchor's channels are x, y, w, h, the objectness
// and the classes. Each class is a candidate of its own.
struct DecodeRawHead {
  Images head;
  std::int64_t classes;
  const float* anchors;   // Widths and heights, in cells.
  bool takes_best_class;  // The classes go through a softmax, and only the best gets a score.
  const float* x;
  Box* boxes;
  float* scores;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t area = std::int64_t{head.height} * head.width;
    std::int64_t anchor = i;
    std::int64_t row = TakeCoordinate(anchor, area);
    const float* raw = x + anchor * (5 + classes) * area + row;
    const auto column = static_cast<float>(TakeCoordinate(row, head.width));
    const float* size = anchors + 2 * (anchor % (head.channels / (5 + classes)));
    const Box box = Scaled(Box::Around(column + Logistic(raw[0]), static_cast<float>(row) + Logistic(raw[area]),
                                       expf(raw[2 * area]) * size[0], expf(raw[3 * area]) * size[1]),
                           1 / static_cast<float>(head.width), 1 / static_cast<float>(head.height));
    const float objectness = Logistic(raw[4 * area]);
    const float* logits = raw + 5 * area;
    std::int64_t best = 0;
    float divisor = 0;
    for (std::int64_t c = 1; takes_best_class && c < classes; ++c)
      best = logits[c * area] > logits[best * area] ? c : best;
    for (std::int64_t c = 0; takes_best_class && c < classes; ++c)
      divisor += expf(logits[c * area] - logits[best * area]);
    for (std::int64_t c = 0; c < classes; ++c) {
      boxes[i * classes + c] = box;
      scores[i * classes + c] = !takes_best_class ? objectness * Logistic(logits[c * area])
                                : c == best       ? objectness / divisor
                                                  : float{kNoScore};
    }
  }
};

// Runs over Indices, one for each row of the top.
struct WriteRawDetections {
  const int* chosen;
  const Box* boxes;
  const float* scores;
  std::int64_t classes;
  float* rows;

  HOST_DEVICE void operator()(std::int64_t i) const {
    float* row = rows + i * kDetectionColumns;
    row[0] = 0;
    row[1] = static_cast<float>(chosen[i] % classes + 1);
    row[2] = scores[chosen[i]];
    boxes[chosen[i]].CopyTo(row + 3);
  }
};

}  // namespace framework::detection
