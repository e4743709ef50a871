// The activation of a YOLOv2 head, which Region and RegionLoss both apply.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/darknet/layers/head.hpp"
#include "framework/kit/math.hpp"

namespace framework::darknet::yolo {

// Returns a predictor's activated x, y, width and height.
HOST_DEVICE Lanes<4> RegionBoxEntries(const float* x, const Predictor& p) {
  return {{Logistic(x[p.At(kX)]), Logistic(x[p.At(kY)]), x[p.At(kWidth)], x[p.At(kHeight)]}};
}

// Reads a predictor's class entries, either unchanged or through a softmax.
class RegionClasses {
 public:
  HOST_DEVICE RegionClasses(const float* x, const Predictor& p, int classes, bool softmax)
      : first_(x + p.At(kFirstClass)), stride_(p.stride), softmax_(softmax), largest_(*first_) {
    for (int c = 1; softmax && c < classes; ++c) largest_ = Max(largest_, first_[c * stride_]);
    for (int c = 0; softmax && c < classes; ++c) sum_ += expf(first_[c * stride_] - largest_);
  }

  HOST_DEVICE float operator[](int c) const {
    return softmax_ ? expf(first_[c * stride_] - largest_) / sum_ : first_[c * stride_];
  }

 private:
  const float* first_;
  std::int64_t stride_;
  bool softmax_;
  float largest_;
  float sum_ = 0;
};

// Runs over Grid::EachPredictor.
struct ActivateRegion {
  Grid grid;
  bool softmax;
  const float* x;
  float* y;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Predictor p = grid.PredictorAt(i);
    const Lanes<4> box = RegionBoxEntries(x, p);
    for (int e = 0; e < 4; ++e) y[p.At(e)] = box[e];
    y[p.At(kObjectness)] = Logistic(x[p.At(kObjectness)]);
    const RegionClasses classes(x, p, grid.classes, softmax);
    for (int c = 0; c < grid.classes; ++c) y[p.At(kFirstClass + c)] = classes[c];
  }
};

}  // namespace framework::darknet::yolo
