// What the kernels of RegionLoss and YoloLoss share: the ground truth, the reported loss and the backward pass.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/darknet/layers/head.hpp"
#include "framework/kit/arithmetic.hpp"

namespace framework::darknet::yolo {

struct GroundTruthBox : CentredBox {
  int label;

  // Whether the box's centre lies in the predictor's cell. A centre outside the input belongs to the nearest cell.
  HOST_DEVICE bool IsInCellOf(const Grid& grid, const Predictor& p) const {
    const auto cell = [](float coordinate, int cells) {
      return static_cast<int>(Min(Max(coordinate * static_cast<float>(cells), 0.F), static_cast<float>(cells - 1)));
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

  // Visits each box of an image. It skips a row whose class is out of range, or whose width or height is not positive.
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

// Returns the factor by which focal loss (Lin et al., 2017) scales the gradient, if the true class has probability p.
HOST_DEVICE float FocalWeight(float p) { return 0.5F * (1 - p) * (1 - p - 2 * p * logf(p + 1e-15F)); }

// One predictor's contribution to the reported loss.
struct PredictorLoss {
  float squares = 0;        // The sum of its squared deltas.
  float box_loss = 0;       // The sum of 1 - IoU, or of 1 - GIoU, over the ground truth boxes assigned to it.
  float ground_truths = 0;  // The number of those boxes.
};

// Supplies a term for each predictor to Total. It sets the loss to the weighted sum of squares, or with `is_box_loss`
// adds the weighted mean box loss to it.
struct ReportedLossTerms {
  const PredictorLoss* losses;
  bool is_box_loss;
  float weight;
  float* loss;

  HOST_DEVICE Term At(std::int64_t i) const {
    return is_box_loss ? Term{losses[i].box_loss, losses[i].ground_truths} : Term{losses[i].squares};
  }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double ground_truths) const {
    *loss = is_box_loss ? *loss + weight * static_cast<float>(sum / Max(ground_truths, 1.0))
                        : weight * static_cast<float>(sum);
  }
};

// Runs over Indices. As in Darknet, a delta is the negative gradient of one entry of the head.
struct GradientFromDeltas {
  const float* deltas;
  const float* loss_weight;
  float factor;
  float* gradient;

  HOST_DEVICE void operator()(std::int64_t i) const { gradient[i] = -factor * *loss_weight * deltas[i]; }
};

}  // namespace framework::darknet::yolo
