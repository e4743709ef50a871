// What the kernels of RegionLoss and YoloLoss share: the ground truth, the reported loss and the backward pass.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/darknet/layers/head.hpp"
#include "framework/kit/arithmetic.hpp"

namespace framework::darknet::yolo {

struct GroundTruthBox : CentredBox {
  int label;

  // A centre outside the input belongs to the nearest cell.
  HOST_DEVICE bool LiesIn(const Grid& grid, const Predictor& p) const {
    const auto cell = [](float place, int cells) {
      return static_cast<int>(Min(Max(place * static_cast<float>(cells), 0.F), static_cast<float>(cells - 1)));
    };
    return cell(x, grid.width) == p.column && cell(y, grid.height) == p.row;
  }
};

// A blob of images x rows x (x, y, width, height, class). An image's list ends at the first x of 0.
struct GroundTruthBoxes {
  static constexpr int kColumns = 5;

  const float* values;
  std::int64_t rows;
  int classes;

  // Skips a row whose class is out of range, or whose size has no logarithm.
  template <class Visit>
  HOST_DEVICE void ForEach(std::int64_t image, const Visit& visit) const {
    const float* end = values + (image + 1) * rows * kColumns;
    for (const float* row = end - rows * kColumns; row < end && row[0] != 0; row += kColumns) {
      if (row[4] > -1 && row[4] < static_cast<float>(classes) && row[2] > 0 && row[3] > 0) {
        visit(GroundTruthBox{{row[0], row[1], {row[2], row[3]}}, static_cast<int>(row[4])});
      }
    }
  }

  struct BestMatch {
    float iou = 0;
    GroundTruthBox ground_truth{};
  };
  HOST_DEVICE BestMatch Best(std::int64_t image, const detection::Box& box) const {
    BestMatch best;
    ForEach(image, [&](const GroundTruthBox& ground_truth) {
      if (const float iou = detection::IoU(box, ground_truth.corners()); iou > best.iou) best = {iou, ground_truth};
    });
    return best;
  }
};

// The factor by which focal loss (Lin et al., 2017) weakens the gradient, where the true class has this probability.
HOST_DEVICE float FocalWeight(float p) { return 0.5F * (1 - p) * (1 - p - 2 * p * logf(p + 1e-15F)); }

// One predictor's part in the reported loss.
struct LossShare {
  float squares = 0;
  float misfit = 0;         // Summed over the truths that it was given,
  float ground_truths = 0;  // of which there were this many.
};

// For Total, over predictors. Sets the loss from the sum of squares, or adds to it from the mean misfit.
struct LossShares {
  const LossShare* shares;
  bool of_misfit;
  float weight;
  float* loss;

  HOST_DEVICE Term At(std::int64_t i) const {
    return of_misfit ? Term{shares[i].misfit, shares[i].ground_truths} : Term{shares[i].squares};
  }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double ground_truths) const {
    *loss = of_misfit ? *loss + weight * static_cast<float>(sum / Max(ground_truths, 1.0))
                      : weight * static_cast<float>(sum);
  }
};

// Over Indices. A head's loss follows rules rather than a formula, and they give `descent`, the negative gradient.
struct GradientFromDescent {
  const float* descent;
  const float* loss_weight;
  float factor;
  float* gradient;

  HOST_DEVICE void operator()(std::int64_t i) const { gradient[i] = -factor * *loss_weight * descent[i]; }
};

}  // namespace framework::darknet::yolo
