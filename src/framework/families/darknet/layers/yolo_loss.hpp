// The kernel of YoloLoss. Each predictor goes through the ground truth boxes by itself, so no two threads write the
// same result. Several boxes that are assigned to one predictor take effect in the order of the list.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/darknet/layers/head_loss_kernels.hpp"
#include "framework/families/darknet/layers/overlap.hpp"
#include "framework/families/darknet/layers/yolo.hpp"

namespace framework::darknet::yolo {

// Runs over Grid::EachPredictor, and computes each entry's delta, which is its negative gradient. The members from
// `ignore_thresh` on are the fields of YoloParameter.
struct YoloDeltas {
  static constexpr float kConfident = 0.25F;  // ignore_thresh applies only if some class scores above this.

  Grid grid;
  BoxCoding coding;
  int anchors;
  YoloActivation activation;
  GroundTruthBoxes ground_truths;
  const float* class_weights;  // It is null without counters_per_class.
  const float* x;
  float* deltas;
  PredictorLoss* losses;

  float ignore_thresh;
  float truth_thresh;
  float iou_thresh;
  Measure iou_thresh_kind;
  Measure iou_loss;
  float iou_normalizer;
  float obj_normalizer;
  float cls_normalizer;
  float uc_normalizer;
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
    for (int c = 0; c < grid.channels_per_slot(); ++c) deltas[p.start + c * p.stride] = 0;

    ApplyIoUThresholds(p);
    PredictorLoss loss;
    ground_truths.ForEach(p.image, [&](const GroundTruthBox& ground_truth) {
      const GroundTruthBox point{coding.PointOf(ground_truth), ground_truth.label};
      if (!point.IsInCellOf(grid, p) || !IsAssigned(coding.anchor_of_slot[p.slot], ground_truth)) return;
      AddBoxDeltas(p, ground_truth);
      float& objectness = deltas[p.At(kObjectness)];
      if (!objectness_smooth || objectness == 0 || grid.gaussian) {
        objectness = Weight(ground_truth) * obj_normalizer * (1 - p.objectness);
      }
      SetClassDeltas(p, ground_truth);
      const detection::Box box = p.box.corners();
      loss.box_loss += 1 - (iou_loss == Measure::kGIoU ? GeneralizedIoU(box, ground_truth.corners())
                                                       : detection::IoU(box, ground_truth.corners()));
      loss.ground_truths += 1;
    });
    if (grid.gaussian || (iou_thresh < 1 && deltas[p.At(kObjectness)] != 0)) AverageBoxDeltasOverClasses(p);

    for (int e = iou_loss == Measure::kMse ? kX : kObjectness; e < grid.entries(); ++e) {
      loss.squares += deltas[p.At(e)] * deltas[p.At(e)];
    }
    losses[i] = loss;
  }

  HOST_DEVICE float Activated(const Predictor& p, int entry) const { return activation(entry, x[p.At(entry)]); }
  HOST_DEVICE float Weight(const GroundTruthBox& ground_truth) const {
    return class_weights != nullptr ? class_weights[ground_truth.label] : 1;
  }

  // Compares the predicted box with the ground truth box that it overlaps most. The objectness is trained towards 0,
  // except that an IoU above ignore_thresh spares it, and an IoU above truth_thresh makes the predictor a positive.
  HOST_DEVICE void ApplyIoUThresholds(const Prediction& p) const {
    const GroundTruthBoxes::BestMatch best = ground_truths.Best(p.image, p.box.corners());
    float target = 0;
    if (best.iou > ignore_thresh && IsConfident(p)) {
      target = !objectness_smooth ? p.objectness : grid.gaussian ? best.iou * best.iou : best.iou;
      if (objectness_smooth && grid.gaussian) SetClassDeltas(p, best.ground_truth);
    }
    if (best.iou > truth_thresh && best.iou > 0) {
      target = objectness_smooth ? best.iou * best.iou : 1;
      SetClassDeltas(p, best.ground_truth);
      const int entry = kFirstClass + best.ground_truth.label;
      if (objectness_smooth) deltas[p.At(entry)] = Weight(best.ground_truth) * (target - Activated(p, entry));
      AddBoxDeltas(p, best.ground_truth);
    }
    deltas[p.At(kObjectness)] = obj_normalizer * (target - p.objectness);
  }

  HOST_DEVICE bool IsConfident(const Predictor& p) const {
    for (int e = kFirstClass; e < grid.entries(); ++e) {
      if (Activated(p, e) > kConfident) return true;
    }
    return false;
  }

  // Whether the anchor fits the ground truth box best among the anchors of all heads, or else better than iou_thresh.
  HOST_DEVICE bool IsAssigned(int anchor, const GroundTruthBox& ground_truth) const {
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

  HOST_DEVICE void AddBoxDeltas(const Prediction& p, const GroundTruthBox& ground_truth) const {
    const float weight = Weight(ground_truth) * iou_normalizer;
    const float size_weight = 2 - ground_truth.size.width * ground_truth.size.height;
    const Lanes<4> target = coding.Encode(grid, p, ground_truth);
    for (int e = 0; e < 4; ++e) {
      const float residual = target[e] - p.entries[e];
      if (grid.gaussian) {
        AddLikelihoodDeltas(p, e, residual, size_weight, weight);
      } else if (iou_loss == Measure::kMse) {
        deltas[p.At(e)] += weight * size_weight * residual;
      }
    }
    if (iou_loss == Measure::kMse) return;
    const Lanes<4> box_deltas = BoxDeltas(iou_loss, p.box, ground_truth);
    for (int e = 0; e < 4; ++e) {
      const float step = e < kWidth ? box_deltas[e] - coding.corner * box_deltas[e + 2]
                                    : box_deltas[e] * (activation.new_coords ? 1 : expf(p.entries[e]));
      AddClipped(p.At(e), step * weight);
    }
  }

  // Raises the likelihood of the residual under a normal distribution whose deviation is the entry's uncertainty.
  HOST_DEVICE void AddLikelihoodDeltas(const Predictor& p, int entry, float residual, float size_weight,
                                       float weight) const {
    constexpr float kRootOfTwoPi = 2.5066283F;
    constexpr float kLeastDeviation = 0.3F;
    const float u = Logistic(x[p.UncertaintyAt(entry)]);
    const float z = residual / u;
    const float density = expf(-z * z / 2) / (kRootOfTwoPi * (u + kLeastDeviation));
    const float factor = size_weight * density / (2 * (density + 1e-9F));
    if (iou_loss == Measure::kMse) AddClipped(p.At(entry), weight * factor * z / u);
    AddClipped(p.UncertaintyAt(entry), uc_normalizer * factor * (z * z / u - 1 / (u + kLeastDeviation)));
  }

  HOST_DEVICE void AddClipped(std::int64_t index, float step) const {
    if (std::isfinite(step)) deltas[index] += Min(Max(step, -max_delta), max_delta);
  }

  HOST_DEVICE void SetClassDeltas(const Predictor& p, const GroundTruthBox& ground_truth) const {
    const int own = kFirstClass + ground_truth.label;
    const auto target = [&](int entry) { return (entry == own ? 1 - label_smooth_eps : 0) + label_smooth_eps / 2; };
    // An earlier box has set the delta of every class, and that box's class has to stay a positive.
    if (deltas[p.At(grid.gaussian ? int{kFirstClass} : own)] != 0) {
      deltas[p.At(own)] = Weight(ground_truth) * (target(own) - Activated(p, own));
    } else if (focal_loss) {
      const float weight = FocalWeight(Activated(p, own));
      for (int e = kFirstClass; e < grid.entries(); ++e) {
        deltas[p.At(e)] = weight * ((e == own ? 1.F : 0.F) - Activated(p, e));
      }
    } else {
      for (int e = kFirstClass; e < grid.entries(); ++e) deltas[p.At(e)] = target(e) - Activated(p, e);
      if (class_weights != nullptr) deltas[p.At(own)] *= Weight(ground_truth) * cls_normalizer;
    }
  }

  HOST_DEVICE void AverageBoxDeltasOverClasses(const Predictor& p) const {
    float classes = 0;
    for (int e = kFirstClass; e < grid.entries(); ++e) classes += deltas[p.At(e)] > 0 ? 1 : 0;
    for (std::int64_t i = p.start; i < p.At(kObjectness); i += p.stride) deltas[i] /= Max(classes, 1.F);
  }
};

}  // namespace framework::darknet::yolo
