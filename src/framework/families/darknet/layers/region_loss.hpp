// The kernel of RegionLoss. Each predictor goes through the ground truth boxes by itself, so no two threads write the
// same result.
#pragma once

#include <cstdint>

#include "framework/families/darknet/layers/head_loss_kernels.hpp"
#include "framework/families/darknet/layers/region.hpp"

namespace framework::darknet::yolo {

// Runs over Grid::EachPredictor, and computes each entry's delta, which is its negative gradient. The members from
// `softmax` on are the fields of RegionParameter.
struct RegionDeltas {
  // Until this many images have been seen, every box is drawn towards its anchor.
  static constexpr float kWarmUpImages = 12800;
  static constexpr float kWarmUpScale = 0.01F;

  Grid grid;
  BoxCoding coding;
  GroundTruthBoxes ground_truths;
  const float* x;
  const float* seen;  // The count of images so far, or null for no warm-up.
  float* deltas;
  PredictorLoss* losses;

  bool softmax;
  bool bias_match;
  bool rescore;
  bool focal_loss;
  float thresh;
  float coord_scale;
  float object_scale;
  float noobject_scale;
  float class_scale;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Predictor p = grid.PredictorAt(i);
    const Lanes<4> entries = RegionBoxEntries(x, p);
    const detection::Box box = coding.Decode(grid, p, entries.lane).corners();
    const float objectness = Logistic(x[p.At(kObjectness)]);
    const float derivative = objectness * (1 - objectness);
    for (int e = 0; e < grid.entries(); ++e) deltas[p.At(e)] = 0;

    if (ground_truths.Best(p.image, box).iou <= thresh) {
      deltas[p.At(kObjectness)] = -noobject_scale * objectness * derivative;
    }
    if (seen != nullptr && *seen < kWarmUpImages) SetBoxDeltas(p, entries, kWarmUpScale, {{0.5F, 0.5F, 0, 0}});
    ground_truths.ForEach(p.image, [&](const GroundTruthBox& ground_truth) {
      if (!ground_truth.IsInCellOf(grid, p) || BestSlot(p, ground_truth) != p.slot) return;
      SetBoxDeltas(p, entries, coord_scale, coding.Encode(grid, p, ground_truth));
      deltas[p.At(kObjectness)] =
          object_scale * ((rescore ? detection::IoU(box, ground_truth.corners()) : 1) - objectness) * derivative;
      SetClassDeltas(p, ground_truth.label);
    });

    PredictorLoss loss;
    for (int e = 0; e < grid.entries(); ++e) loss.squares += deltas[p.At(e)] * deltas[p.At(e)];
    losses[i] = loss;
  }

  HOST_DEVICE int BestSlot(const Predictor& cell, const GroundTruthBox& ground_truth) const {
    int best = 0;
    float best_iou = 0;
    for (int slot = 0; slot < grid.slots; ++slot) {
      const Predictor p = grid.PredictorAt(cell.image, slot, cell.row, cell.column);
      const Size size = bias_match ? coding.AnchorOf(slot) : coding.Decode(grid, p, RegionBoxEntries(x, p).lane).size;
      if (const float iou = detection::IoU(size.Centred(), ground_truth.size.Centred()); iou > best_iou) {
        best = slot;
        best_iou = iou;
      }
    }
    return best;
  }

  HOST_DEVICE void SetBoxDeltas(const Predictor& p, const Lanes<4>& from, float scale, const Lanes<4>& to) const {
    for (int e = 0; e < 4; ++e) {
      deltas[p.At(e)] = scale * (to[e] - from[e]) * (e < kWidth ? from[e] * (1 - from[e]) : 1);
    }
  }

  HOST_DEVICE void SetClassDeltas(const Predictor& p, int label) const {
    const RegionClasses classes(x, p, grid.classes, softmax);
    const float scale = class_scale * (focal_loss ? FocalWeight(classes[label]) : 1);
    for (int c = 0; c < grid.classes; ++c) {
      deltas[p.At(kFirstClass + c)] = scale * ((c == label ? 1.F : 0.F) - classes[c]);
    }
  }
};

}  // namespace framework::darknet::yolo
