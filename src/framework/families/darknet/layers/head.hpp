// What the Region and Yolo heads share: the layout of their blobs, true boxes, and the sums behind a reported loss.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/box.hpp"
#include "framework/kit/arithmetic.hpp"

namespace framework::darknet::yolo {

// A predictor's entries, which lie a plane apart.
enum Entry : std::uint8_t { kX, kY, kWidth, kHeight, kObjectness, kFirstClass };

// One slot of one cell.
struct Predictor {
  std::int64_t image;
  int slot;
  int row;
  int column;
  std::int64_t start;
  std::int64_t stride;

  HOST_DEVICE std::int64_t At(int entry) const { return start + entry * stride; }
};

// A plain blob of images x (slots x entries) x height x width.
struct Grid {
  std::int64_t images = 0;
  int slots = 0;
  int classes = 0;
  int height = 0;
  int width = 0;

  HOST_DEVICE int entries() const { return kFirstClass + classes; }
  HOST_DEVICE std::int64_t area() const { return std::int64_t{height} * width; }
  HOST_DEVICE std::int64_t predictors() const { return images * slots * area(); }
  Indices EachPredictor() const { return {predictors(), std::int64_t{16} * entries()}; }

  HOST_DEVICE Predictor PredictorAt(std::int64_t index) const {
    const auto column = static_cast<int>(TakeCoordinate(index, width));
    const auto row = static_cast<int>(TakeCoordinate(index, height));
    const auto slot = static_cast<int>(TakeCoordinate(index, slots));
    return PredictorAt(index, slot, row, column);
  }
  HOST_DEVICE Predictor PredictorAt(std::int64_t image, int slot, int row, int column) const {
    return {image, slot, row, column, (image * slots + slot) * entries() * area() + std::int64_t{row} * width + column,
            area()};
  }
};

struct Size {
  float width;
  float height;

  HOST_DEVICE detection::Box Centred() const { return detection::Box::Around(0, 0, width, height); }
};

// A box by its centre, in fractions of the input.
struct CentredBox {
  float x;
  float y;
  Size size;

  HOST_DEVICE detection::Box corners() const { return detection::Box::Around(x, y, size.width, size.height); }
};

// Each slot's anchor, and how to get from a head's activated entries to a box.
struct BoxCoding {
  const Size* anchors;
  const int* anchor_of_slot;
  Size unit;  // The whole input, in the anchors' units.
  bool squares_sizes;

  HOST_DEVICE Size Anchor(int index) const {
    return {anchors[index].width / unit.width, anchors[index].height / unit.height};
  }
  HOST_DEVICE Size AnchorOf(int slot) const { return Anchor(anchor_of_slot[slot]); }

  // `entries` are the first four.
  HOST_DEVICE CentredBox Decode(const Grid& grid, const Predictor& p, const float* entries) const {
    const auto factor = [this](float entry) { return squares_sizes ? 4 * entry * entry : expf(entry); };
    const Size anchor = AnchorOf(p.slot);
    return {(static_cast<float>(p.column) + entries[kX]) / static_cast<float>(grid.width),
            (static_cast<float>(p.row) + entries[kY]) / static_cast<float>(grid.height),
            {factor(entries[kWidth]) * anchor.width, factor(entries[kHeight]) * anchor.height}};
  }
  // The entries that would give this box.
  HOST_DEVICE Lanes<4> Encode(const Grid& grid, const Predictor& p, const CentredBox& box) const {
    const auto entry = [this](float factor) { return squares_sizes ? sqrtf(factor / 4) : logf(factor); };
    const Size anchor = AnchorOf(p.slot);
    return {{box.x * static_cast<float>(grid.width) - static_cast<float>(p.column),
             box.y * static_cast<float>(grid.height) - static_cast<float>(p.row), entry(box.size.width / anchor.width),
             entry(box.size.height / anchor.height)}};
  }
};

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

// Over EachPredictor of an activated head: corners as predictors x 4, and scores as predictors x classes.
struct DecodeHead {
  Grid grid;
  BoxCoding coding;
  const float* head;
  float* boxes;
  float* scores;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Predictor p = grid.PredictorAt(i);
    const Lanes<4> entries = MakeLanes<4>([&](int e) { return head[p.At(e)]; });
    coding.Decode(grid, p, entries.lane).corners().CopyTo(boxes + 4 * i);
    for (int c = 0; c < grid.classes; ++c) {
      scores[i * grid.classes + c] = head[p.At(kObjectness)] * head[p.At(kFirstClass + c)];
    }
  }
};

}  // namespace framework::darknet::yolo
