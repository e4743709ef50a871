// The activation of a YOLOv3 or YOLOv4 head, which Yolo and YoloLoss both apply.
#pragma once

#include <cstdint>

#include "framework/families/darknet/layers/head.hpp"
#include "framework/kit/math.hpp"

namespace framework::darknet::yolo {

struct YoloActivation {
  float scale_x_y;
  bool new_coords;

  HOST_DEVICE float operator()(int entry, float x) const {
    if (entry == kWidth || entry == kHeight) return x;
    const float value = new_coords ? x : Logistic(x);
    return entry < kWidth ? scale_x_y * value - (scale_x_y - 1) / 2 : value;
  }
};

// Runs over Indices, one for each element.
struct ActivateYolo {
  Grid grid;
  YoloActivation activation;
  const float* x;
  float* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t plane = i;
    TakeCoordinate(plane, grid.area());
    int entry = static_cast<int>(TakeCoordinate(plane, grid.channels_per_slot()));
    // An uncertainty is activated like the objectness.
    if (grid.gaussian) entry = entry < 8 && entry % 2 == 0 ? entry / 2 : int{kObjectness};
    y[i] = activation(entry, x[i]);
  }
};

}  // namespace framework::darknet::yolo
