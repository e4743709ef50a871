// The kernel of YoloBoxes.
#pragma once

#include <cstdint>

#include "framework/families/darknet/layers/head.hpp"

namespace framework::darknet::yolo {

// Runs over Grid::EachPredictor of an activated head. It writes four corners for each predictor, and for each class a
// score, which is the objectness times the class's probability, and in a Gaussian head times the box's certainty.
struct DecodeHead {
  Grid grid;
  BoxCoding coding;
  const float* head;
  float* boxes;
  float* scores;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Predictor p = grid.PredictorAt(i);
    BoxOf(p).corners().CopyTo(boxes + 4 * i);
    const float confidence = ConfidenceOf(p);
    for (int c = 0; c < grid.classes; ++c) scores[i * grid.classes + c] = confidence * head[p.At(kFirstClass + c)];
  }

  HOST_DEVICE CentredBox BoxOf(const Predictor& p) const {
    return coding.Decode(grid, p, MakeLanes<4>([&](int e) { return head[p.At(e)]; }).lane);
  }
  HOST_DEVICE float ConfidenceOf(const Predictor& p) const {
    float uncertainty = 0;
    for (int e = 0; grid.gaussian && e < 4; ++e) uncertainty += head[p.UncertaintyAt(e)] / 4;
    return head[p.At(kObjectness)] * (1 - uncertainty);
  }
};

}  // namespace framework::darknet::yolo
