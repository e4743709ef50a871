// The measures of overlap that a Yolo head can train its boxes by (Rezatofighi et al., 2019; Zheng et al., 2020).
#pragma once

#include "framework/families/darknet/layers/head.hpp"

namespace framework::darknet::yolo {

enum class Measure : std::uint8_t { kSquares, kIoU, kGIoU, kDIoU, kCIoU };  // In the order of the schema's.

inline constexpr float kAspectWeight = 0.40528473F;  // 4 / pi^2.

// The angle between the diagonals.
HOST_DEVICE float AspectGap(const Size& predicted, const Size& ground_truth) {
  return atanf(ground_truth.width / ground_truth.height) - atanf(predicted.width / predicted.height);
}

// How much CIoU makes of a difference in aspect.
HOST_DEVICE float AspectShare(float gap, float iou) {
  const float v = kAspectWeight * gap * gap;
  return v / (1 - iou + v + 1e-6F);
}

HOST_DEVICE float GeneralizedIoU(const detection::Box& a, const detection::Box& b) {
  const float enclosing = detection::EnclosingBox(a, b).area();
  const float united = a.area() + b.area() - detection::Intersection(a, b).area();
  const float empty = (enclosing - united) / enclosing;
  return detection::IoU(a, b) - (empty <= 1 ? empty : 1);  // An infinite box makes it NaN.
}

// Of two boxes with one centre, for which DIoU is IoU.
HOST_DEVICE float ShapeOverlap(Measure measure, const Size& a, const Size& b) {
  if (measure == Measure::kGIoU) return GeneralizedIoU(a.Centred(), b.Centred());
  const float iou = detection::IoU(a.Centred(), b.Centred());
  const float gap = measure == Measure::kCIoU ? AspectGap(a, b) : 0;
  return iou - AspectShare(gap, iou) * kAspectWeight * gap * gap;
}

// A predicted box and a true one along one axis.
struct Spans {
  HOST_DEVICE Spans(float centre, float length, float true_centre, float true_length)
      : size(length), offset(true_centre - centre) {
    const float low = centre - length / 2;
    const float high = centre + length / 2;
    const float true_low = true_centre - true_length / 2;
    const float true_high = true_centre + true_length / 2;
    shared = Min(high, true_high) - Max(low, true_low);
    enclosing = Max(high, true_high) - Min(low, true_low);
    inward[0] = low > true_low ? 1 : 0;
    inward[1] = high < true_high ? 1 : 0;
    outward[0] = low < true_low ? 1 : 0;
    outward[1] = high > true_high ? 1 : 0;
  }

  float size;  // The prediction's.
  float offset;
  float shared = 0;  // Negative if they are apart.
  float enclosing = 0;
  float inward[2] = {};   // Whether the prediction's low and high edges lie inside the true ones,
  float outward[2] = {};  // or outside.
};

// The direction in which Darknet moves a box's x, y, width and height. It is not the measure's true gradient: sizes are
// not halved and some signs differ. But the weights in everybody's cfg files were tuned for it.
HOST_DEVICE Lanes<4> OverlapAscent(Measure measure, const CentredBox& box, const CentredBox& ground_truth) {
  const Spans axes[2] = {{box.x, box.size.width, ground_truth.x, ground_truth.size.width},
                         {box.y, box.size.height, ground_truth.y, ground_truth.size.height}};
  const float shared = axes[0].shared * axes[1].shared;
  const float united = box.size.width * box.size.height + ground_truth.size.width * ground_truth.size.height - shared;
  const float enclosing = axes[0].enclosing * axes[1].enclosing;
  const float diagonal = axes[0].enclosing * axes[0].enclosing + axes[1].enclosing * axes[1].enclosing;
  const float distance = axes[0].offset * axes[0].offset + axes[1].offset * axes[1].offset;
  const bool apart = axes[0].shared <= 0 || axes[1].shared <= 0;
  const bool follows_iou = united > 0 && (!apart || measure == Measure::kIoU);

  Lanes<4> ascent;
  UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    const Spans& along = axes[axis];
    const Spans& across = axes[1 - axis];
    const Lanes<2> edges = MakeLanes<2>([&](int edge) {
      const float shared_slope = along.inward[edge] * across.shared;
      const float united_slope = across.size - shared_slope;
      const float of_iou = follows_iou ? (united * shared_slope - shared * united_slope) / (united * united) : 0;
      if (measure != Measure::kGIoU) return of_iou;
      return of_iou +
             (enclosing * united_slope - united * along.outward[edge] * across.enclosing) / (enclosing * enclosing);
    });
    ascent[kX + axis] = edges[1] - edges[0];
    ascent[kWidth + axis] = edges[1] + edges[0];
    if (measure != Measure::kDIoU && measure != Measure::kCIoU) continue;
    const float stretch = along.enclosing * distance / (diagonal * diagonal);
    ascent[kX + axis] += 2 * along.offset / diagonal - 2 * stretch * (along.outward[1] - along.outward[0]);
    ascent[kWidth + axis] += stretch * (along.outward[1] + along.outward[0]);
  }
  if (measure == Measure::kCIoU) {
    const float gap = AspectGap(box.size, ground_truth.size);
    const float turn = 2 * kAspectWeight * AspectShare(gap, shared / united) * gap;
    ascent[kWidth] += turn * box.size.height;
    ascent[kHeight] -= turn * box.size.width;
  }
  return ascent;
}

}  // namespace framework::darknet::yolo
