// The kernel of YoloBoxes.
#pragma once

#include <cstdint>

#include "framework/families/darknet/layers/head.hpp"

namespace framework::darknet::yolo {

// Runs over Grid::EachPredictor of an activated head. It writes four corners for each predictor, and for each class a
// score, which is the objectness times the class's probability.
struct DecodeHead {
  Grid grid;
  BoxCoding coding;
  const float* head;
  float* boxes;
  float* scores;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Predictor p = grid.PredictorAt(i);
    const Lanes<4> entries = MakeLanes<4>([&](int e) { return head[p.At(e)]; });
    coding.Decode(grid, p, entries.lane).corners().CopyTo(boxes + 4 * i);
    for (int c = 0; c < grid.classes; ++c) {
      scores[i * grid.classes + c] = head[p.At(kObjectness)] * head[p.At(kFirstClass + c)];
    }
  }
};

}  // namespace framework::darknet::yolo
