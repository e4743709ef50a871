// The measures of overlap with which a Yolo head can train its boxes: IoU, GIoU (Rezatofighi et al., 2019), and DIoU
// and CIoU (Zheng et al., 2020).
#pragma once

#include "framework/families/darknet/layers/head.hpp"

namespace framework::darknet::yolo {

enum class Measure : std::uint8_t { kMse, kIoU, kGIoU, kDIoU, kCIoU };  // These have the order of the schema's enum.

inline constexpr float kAspectWeight = 0.40528473F;  // 4 / pi^2.

// Returns the angle between the diagonals of two boxes, by which CIoU compares their aspect ratios.
HOST_DEVICE float AspectDifference(const Size& predicted, const Size& ground_truth) {
  return atanf(ground_truth.width / ground_truth.height) - atanf(predicted.width / predicted.height);
}

// Returns CIoU's alpha, which weighs the difference in aspect ratio against the IoU.
HOST_DEVICE float AspectAlpha(float difference, float iou) {
  const float v = kAspectWeight * difference * difference;
  return v / (1 - iou + v + 1e-6F);
}

HOST_DEVICE float GeneralizedIoU(const detection::Box& a, const detection::Box& b) {
  const float enclosing = detection::EnclosingBox(a, b).area();
  const float union_area = a.area() + b.area() - detection::Intersection(a, b).area();
  const float empty = (enclosing - union_area) / enclosing;
  return detection::IoU(a, b) - (empty <= 1 ? empty : 1);  // An infinite box makes `empty` NaN.
}

// Returns the overlap of two boxes with the same centre. For such boxes DIoU equals IoU.
HOST_DEVICE float ShapeOverlap(Measure measure, const Size& a, const Size& b) {
  if (measure == Measure::kGIoU) return GeneralizedIoU(a.Centred(), b.Centred());
  const float iou = detection::IoU(a.Centred(), b.Centred());
  const float difference = measure == Measure::kCIoU ? AspectDifference(a, b) : 0;
  return iou - AspectAlpha(difference, iou) * kAspectWeight * difference * difference;
}

// How a predicted box and a ground truth box overlap along one axis.
struct AxisOverlap {
  HOST_DEVICE AxisOverlap(float centre, float length, float true_centre, float true_length)
      : size(length), offset(true_centre - centre) {
    const float low = centre - length / 2;
    const float high = centre + length / 2;
    const float true_low = true_centre - true_length / 2;
    const float true_high = true_centre + true_length / 2;
    intersection = Min(high, true_high) - Max(low, true_low);
    enclosing = Max(high, true_high) - Min(low, true_low);
    inward[0] = low > true_low ? 1 : 0;
    inward[1] = high < true_high ? 1 : 0;
    outward[0] = low < true_low ? 1 : 0;
    outward[1] = high > true_high ? 1 : 0;
  }

  float size;              // The length of the predicted box.
  float offset;            // The distance from the predicted centre to the true centre.
  float intersection = 0;  // It is negative if the boxes are apart.
  float enclosing = 0;
  float inward[2] = {};   // 1 for each edge, low and high, of the predicted box that lies inside the true edge.
  float outward[2] = {};  // 1 for each edge that lies outside the true edge.
};

// Returns the direction in which Darknet moves a box's x, y, width and height. It is not the true gradient of the
// measure, because sizes are not halved and some signs differ. But the loss weights in published cfg files were tuned
// for it.
HOST_DEVICE Lanes<4> BoxDeltas(Measure measure, const CentredBox& box, const CentredBox& ground_truth) {
  const AxisOverlap axes[2] = {{box.x, box.size.width, ground_truth.x, ground_truth.size.width},
                               {box.y, box.size.height, ground_truth.y, ground_truth.size.height}};
  const float intersection = axes[0].intersection * axes[1].intersection;
  const float union_area =
      box.size.width * box.size.height + ground_truth.size.width * ground_truth.size.height - intersection;
  const float enclosing = axes[0].enclosing * axes[1].enclosing;
  const float diagonal = axes[0].enclosing * axes[0].enclosing + axes[1].enclosing * axes[1].enclosing;
  const float distance = axes[0].offset * axes[0].offset + axes[1].offset * axes[1].offset;
  const bool apart = axes[0].intersection <= 0 || axes[1].intersection <= 0;
  const bool follows_iou = union_area > 0 && (!apart || measure == Measure::kIoU);

  Lanes<4> box_deltas;
  UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    const AxisOverlap& along = axes[axis];
    const AxisOverlap& across = axes[1 - axis];
    const Lanes<2> edges = MakeLanes<2>([&](int edge) {
      const float d_intersection = along.inward[edge] * across.intersection;
      const float d_union = across.size - d_intersection;
      const float d_iou =
          follows_iou ? (union_area * d_intersection - intersection * d_union) / (union_area * union_area) : 0;
      if (measure != Measure::kGIoU) return d_iou;
      return d_iou +
             (enclosing * d_union - union_area * along.outward[edge] * across.enclosing) / (enclosing * enclosing);
    });
    box_deltas[kX + axis] = edges[1] - edges[0];
    box_deltas[kWidth + axis] = edges[1] + edges[0];
    if (measure != Measure::kDIoU && measure != Measure::kCIoU) continue;
    const float diagonal_term = along.enclosing * distance / (diagonal * diagonal);
    box_deltas[kX + axis] += 2 * along.offset / diagonal - 2 * diagonal_term * (along.outward[1] - along.outward[0]);
    box_deltas[kWidth + axis] += diagonal_term * (along.outward[1] + along.outward[0]);
  }
  if (measure == Measure::kCIoU) {
    const float difference = AspectDifference(box.size, ground_truth.size);
    const float aspect_term = 2 * kAspectWeight * AspectAlpha(difference, intersection / union_area) * difference;
    box_deltas[kWidth] += aspect_term * box.size.height;
    box_deltas[kHeight] -= aspect_term * box.size.width;
  }
  return box_deltas;
}

}  // namespace framework::darknet::yolo
