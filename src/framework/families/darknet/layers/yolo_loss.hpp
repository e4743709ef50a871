// The kernel of YoloLoss. Each predictor goes through the ground truth boxes by itself, so no two threads write the
// same result. Several boxes that are assigned to one predictor take effect in the order of the list.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/darknet/layers/head_loss_kernels.hpp"
#include "framework/families/darknet/layers/overlap.hpp"
#include "framework/families/darknet/layers/yolo.hpp"

namespace framework::darknet::yolo {

// Over EachPredictor. The members from `ignore_thresh` on are the fields of YoloParameter.
struct YoloDescent {
  static constexpr float kConfident = 0.25F;  // A predictor with no class above this is never ignored.

  Grid grid;
  BoxCoding coding;
  int anchors;
  YoloActivation activation;
  GroundTruthBoxes ground_truths;
  const float* class_weights;  // Null without counters_per_class.
  const float* x;
  float* descent;
  LossShare* shares;

  float ignore_thresh;
  float truth_thresh;
  float iou_thresh;
  Measure iou_thresh_kind;
  Measure iou_loss;
  float iou_normalizer;
  float obj_normalizer;
  float cls_normalizer;
  float max_delta;
  float label_smooth_eps;
  bool objectness_smooth;
  bool focal_loss;

  struct Prediction : Predictor {
    Lanes<4> entries;
    CentredBox box;
    float objectness;
  };

  HOST_DEVICE void operator()(std::int64_t i) const {
    Prediction p{grid.PredictorAt(i), {}, {}, 0};
    p.entries = MakeLanes<4>([&](int e) { return Activated(p, e); });
    p.box = coding.Decode(grid, p, p.entries.lane);
    p.objectness = Activated(p, kObjectness);
    for (int e = 0; e < grid.entries(); ++e) descent[p.At(e)] = 0;

    JudgeByOverlap(p);
    LossShare share;
    ground_truths.ForEach(p.image, [&](const GroundTruthBox& ground_truth) {
      if (!ground_truth.LiesIn(grid, p) || !IsChosen(coding.anchor_of_slot[p.slot], ground_truth)) return;
      MoveBox(p, ground_truth);
      float& objectness = descent[p.At(kObjectness)];
      if (!objectness_smooth || objectness == 0)
        objectness = Weight(ground_truth) * obj_normalizer * (1 - p.objectness);
      MoveClasses(p, ground_truth);
      const detection::Box box = p.box.corners();
      share.misfit += 1 - (iou_loss == Measure::kGIoU ? GeneralizedIoU(box, ground_truth.corners())
                                                      : detection::IoU(box, ground_truth.corners()));
      share.ground_truths += 1;
    });
    if (iou_thresh < 1 && descent[p.At(kObjectness)] != 0) ShareBoxAmongClasses(p);

    for (int e = iou_loss == Measure::kSquares ? kX : kObjectness; e < grid.entries(); ++e) {
      share.squares += descent[p.At(e)] * descent[p.At(e)];
    }
    shares[i] = share;
  }

  HOST_DEVICE float Activated(const Predictor& p, int entry) const { return activation(entry, x[p.At(entry)]); }
  HOST_DEVICE float Weight(const GroundTruthBox& ground_truth) const {
    return class_weights != nullptr ? class_weights[ground_truth.label] : 1;
  }

  // Objectness is pushed down, unless the box as it stands is close to some truth.
  HOST_DEVICE void JudgeByOverlap(const Prediction& p) const {
    const GroundTruthBoxes::BestMatch best = ground_truths.Best(p.image, p.box.corners());
    float target = 0;
    if (best.iou > ignore_thresh && IsConfident(p)) target = objectness_smooth ? best.iou : p.objectness;
    if (best.iou > truth_thresh && best.iou > 0) {
      target = objectness_smooth ? best.iou * best.iou : 1;
      MoveClasses(p, best.ground_truth);
      const int entry = kFirstClass + best.ground_truth.label;
      if (objectness_smooth) descent[p.At(entry)] = Weight(best.ground_truth) * (target - Activated(p, entry));
      MoveBox(p, best.ground_truth);
    }
    descent[p.At(kObjectness)] = obj_normalizer * (target - p.objectness);
  }

  HOST_DEVICE bool IsConfident(const Predictor& p) const {
    for (int e = kFirstClass; e < grid.entries(); ++e) {
      if (Activated(p, e) > kConfident) return true;
    }
    return false;
  }

  // Whether the anchor fits the truth best among those of all heads, or else well enough.
  HOST_DEVICE bool IsChosen(int anchor, const GroundTruthBox& ground_truth) const {
    int best = 0;
    float best_iou = 0;
    for (int other = 0; other < anchors; ++other) {
      if (const float iou = ShapeOverlap(Measure::kIoU, coding.Anchor(other), ground_truth.size); iou > best_iou) {
        best = other;
        best_iou = iou;
      }
    }
    return anchor == best ||
           (iou_thresh < 1 && ShapeOverlap(iou_thresh_kind, coding.Anchor(anchor), ground_truth.size) > iou_thresh);
  }

  HOST_DEVICE void MoveBox(const Prediction& p, const GroundTruthBox& ground_truth) const {
    const float weight = Weight(ground_truth) * iou_normalizer;
    if (iou_loss == Measure::kSquares) {
      const Lanes<4> target = coding.Encode(grid, p, ground_truth);
      const float smallness = 2 - ground_truth.size.width * ground_truth.size.height;
      for (int e = 0; e < 4; ++e) descent[p.At(e)] += weight * smallness * (target[e] - p.entries[e]);
      return;
    }
    const Lanes<4> ascent = OverlapAscent(iou_loss, p.box, ground_truth);
    for (int e = 0; e < 4; ++e) {
      const float step = ascent[e] * (e >= kWidth && !activation.new_coords ? expf(p.entries[e]) : 1) * weight;
      if (std::isfinite(step)) descent[p.At(e)] += Min(Max(step, -max_delta), max_delta);
    }
  }

  HOST_DEVICE void MoveClasses(const Predictor& p, const GroundTruthBox& ground_truth) const {
    const int own = kFirstClass + ground_truth.label;
    const auto target = [&](int entry) { return (entry == own ? 1 - label_smooth_eps : 0) + label_smooth_eps / 2; };
    if (descent[p.At(own)] != 0) {  // An earlier truth has set every class, and its own has to stay.
      descent[p.At(own)] = Weight(ground_truth) * (target(own) - Activated(p, own));
    } else if (focal_loss) {
      const float weight = FocalWeight(Activated(p, own));
      for (int e = kFirstClass; e < grid.entries(); ++e) {
        descent[p.At(e)] = weight * ((e == own ? 1.F : 0.F) - Activated(p, e));
      }
    } else {
      for (int e = kFirstClass; e < grid.entries(); ++e) descent[p.At(e)] = target(e) - Activated(p, e);
      if (class_weights != nullptr) descent[p.At(own)] *= Weight(ground_truth) * cls_normalizer;
    }
  }

  HOST_DEVICE void ShareBoxAmongClasses(const Predictor& p) const {
    float classes = 0;
    for (int e = kFirstClass; e < grid.entries(); ++e) classes += descent[p.At(e)] > 0 ? 1 : 0;
    for (int e = 0; e < 4; ++e) descent[p.At(e)] /= Max(classes, 1.F);
  }
};

}  // namespace framework::darknet::yolo
