// The layout of a YOLOv1 head (Redmon et al., 2016), and the kernels of its three layers.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/darknet/layers/head_loss_kernels.hpp"

namespace framework::darknet::yolo {

// Cells are numbered through all the images, row by row. The methods return indices into the head's blob.
struct CellLayout {
  std::int64_t images = 0;
  int side = 0;
  int slots = 0;
  int classes = 0;
  bool holds_roots = false;

  HOST_DEVICE std::int64_t area() const { return std::int64_t{side} * side; }
  HOST_DEVICE std::int64_t values_per_image() const { return area() * (classes + 5 * slots); }
  Indices EachCell() const { return {images * area(), std::int64_t{8} * slots * (classes + 5)}; }

  HOST_DEVICE std::int64_t ClassesAt(std::int64_t cell) const { return At(cell, 0, classes); }
  HOST_DEVICE std::int64_t ConfidenceAt(std::int64_t cell, int slot) const { return At(cell, classes, slots) + slot; }
  HOST_DEVICE std::int64_t BoxAt(std::int64_t cell, int slot) const {
    return At(cell, classes + slots, 4 * slots) + 4 * slot;
  }
  HOST_DEVICE std::int64_t At(std::int64_t cell, int values_before, int values_each) const {
    return cell / area() * values_per_image() + area() * values_before + cell % area() * values_each;
  }

  HOST_DEVICE int RowOf(std::int64_t cell) const { return static_cast<int>(cell / side % side); }
  HOST_DEVICE int ColumnOf(std::int64_t cell) const { return static_cast<int>(cell % side); }

  HOST_DEVICE CentredBox Decode(const float* head, std::int64_t cell, int slot) const {
    const float* box = head + BoxAt(cell, slot);
    const auto size = [this](float entry) { return holds_roots ? entry * entry : entry; };
    return {(static_cast<float>(ColumnOf(cell)) + box[kX]) / static_cast<float>(side),
            (static_cast<float>(RowOf(cell)) + box[kY]) / static_cast<float>(side),
            {size(box[kWidth]), size(box[kHeight])}};
  }
  HOST_DEVICE Lanes<4> Encode(std::int64_t cell, const CentredBox& box) const {
    const auto entry = [this](float size) { return holds_roots ? sqrtf(size) : size; };
    return {{box.x * static_cast<float>(side) - static_cast<float>(ColumnOf(cell)),
             box.y * static_cast<float>(side) - static_cast<float>(RowOf(cell)), entry(box.size.width),
             entry(box.size.height)}};
  }
};

// The three kernels run over CellLayout::EachCell.

struct ActivateCells {
  CellLayout layout;
  bool softmax;
  const float* x;
  float* y;

  HOST_DEVICE void operator()(std::int64_t cell) const {
    const std::int64_t first = layout.ClassesAt(cell);
    float largest = -INFINITY;
    float sum = 0;
    for (int c = 0; c < layout.classes; ++c) largest = Max(largest, x[first + c]);
    for (int c = 0; softmax && c < layout.classes; ++c) sum += expf(x[first + c] - largest);
    for (int c = 0; c < layout.classes; ++c) y[first + c] = softmax ? expf(x[first + c] - largest) / sum : x[first + c];
    for (int i = 0; i < layout.slots; ++i) y[layout.ConfidenceAt(cell, i)] = x[layout.ConfidenceAt(cell, i)];
    for (std::int64_t i = layout.BoxAt(cell, 0); i < layout.BoxAt(cell, layout.slots); ++i) y[i] = x[i];
  }
};

struct DecodeCells {
  CellLayout layout;
  const float* head;
  float* boxes;
  float* scores;

  HOST_DEVICE void operator()(std::int64_t cell) const {
    for (int slot = 0; slot < layout.slots; ++slot) {
      const std::int64_t i = cell * layout.slots + slot;
      layout.Decode(head, cell, slot).corners().CopyTo(boxes + 4 * i);
      for (int c = 0; c < layout.classes; ++c) {
        scores[i * layout.classes + c] = head[layout.ConfidenceAt(cell, slot)] * head[layout.ClassesAt(cell) + c];
      }
    }
  }
};

// Computes each entry's delta, which is its negative gradient. The members from `rescore` on are fields of the layer.
struct CellDeltas {
  static constexpr float kLeastSize = 0.001F;

  CellLayout layout;
  GroundTruthBoxes ground_truths;
  const float* head;  // It has been activated.
  float* deltas;
  PredictorLoss* losses;

  bool rescore;
  float coord_scale;
  float object_scale;
  float noobject_scale;
  float class_scale;

  HOST_DEVICE void operator()(std::int64_t cell) const {
    const GroundTruthBox own = FirstGroundTruthIn(cell);
    const int chosen = own.label >= 0 ? BestSlot(cell, own) : -1;
    PredictorLoss loss;
    const auto pull = [&](std::int64_t i, float scale, float target) {
      deltas[i] = scale * (target - head[i]);
      loss.squares += deltas[i] * deltas[i];
    };
    for (int c = 0; c < layout.classes; ++c)
      pull(layout.ClassesAt(cell) + c, chosen >= 0 ? class_scale : 0, c == own.label ? 1 : 0);
    const Lanes<4> target = layout.Encode(cell, own);
    for (int slot = 0; slot < layout.slots; ++slot) {
      const float confidence = rescore ? detection::IoU(layout.Decode(head, cell, slot).corners(), own.corners()) : 1;
      pull(layout.ConfidenceAt(cell, slot), slot == chosen ? object_scale : noobject_scale,
           slot == chosen ? confidence : 0);
      for (int e = 0; e < 4; ++e) pull(layout.BoxAt(cell, slot) + e, slot == chosen ? coord_scale : 0, target[e]);
    }
    losses[cell] = loss;
  }

  // Returns a box whose label is -1 if the cell has none.
  HOST_DEVICE GroundTruthBox FirstGroundTruthIn(std::int64_t cell) const {
    const Grid grid{.height = layout.side, .width = layout.side};
    const Predictor place = grid.PredictorAt(0, 0, layout.RowOf(cell), layout.ColumnOf(cell));
    GroundTruthBox first{{}, -1};
    ground_truths.ForEach(cell / layout.area(), [&](const GroundTruthBox& box) {
      if (first.label < 0 && Min(box.size.width, box.size.height) >= kLeastSize && box.IsInCellOf(grid, place))
        first = box;
    });
    return first;
  }

  // Returns the slot whose box overlaps the ground truth most, or if none overlaps it, the nearest.
  HOST_DEVICE int BestSlot(std::int64_t cell, const CentredBox& own) const {
    int best = 0;
    float best_fit = -INFINITY;
    for (int slot = 0; slot < layout.slots; ++slot) {
      const CentredBox box = layout.Decode(head, cell, slot);
      const float iou = detection::IoU(box.corners(), own.corners());
      const float distance = hypotf(hypotf(box.x - own.x, box.y - own.y),
                                    hypotf(box.size.width - own.size.width, box.size.height - own.size.height));
      if (const float fit = iou > 0 ? iou : -distance; fit > best_fit) {
        best = slot;
        best_fit = fit;
      }
    }
    return best;
  }
};

}  // namespace framework::darknet::yolo
