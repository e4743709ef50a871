// What the kernels of the Region and Yolo heads share: the layout of a head's blob, and how its entries encode a box.
//
// A head is a grid of cells. Each cell has a slot for each anchor that the head uses, and each slot of each cell is a
// predictor, which predicts one box.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/box.hpp"
#include "framework/kit/domains.hpp"

namespace framework::darknet::yolo {

// The values that a predictor outputs. Each is a channel, so they lie one plane apart.
enum Entry : std::uint8_t { kX, kY, kWidth, kHeight, kObjectness, kFirstClass };

// One slot of one cell, and where its entries are in the blob.
struct Predictor {
  std::int64_t image;
  int slot;
  int row;
  int column;
  std::int64_t start;
  std::int64_t stride;
  bool gaussian;  // Each of the first four entries is followed by its uncertainty.

  HOST_DEVICE std::int64_t At(int entry) const { return start + (gaussian ? entry + Min(entry, 4) : entry) * stride; }
  HOST_DEVICE std::int64_t UncertaintyAt(int entry) const { return At(entry) + stride; }
};

// The shape of a head, which is a plain blob of images x (slots x their channels) x height x width.
struct Grid {
  std::int64_t images = 0;
  int slots = 0;
  int classes = 0;
  int height = 0;
  int width = 0;
  bool gaussian = false;

  HOST_DEVICE int entries() const { return kFirstClass + classes; }
  HOST_DEVICE int channels_per_slot() const { return entries() + (gaussian ? 4 : 0); }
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
    return {image,
            slot,
            row,
            column,
            (image * slots + slot) * channels_per_slot() * area() + std::int64_t{row} * width + column,
            area(),
            gaussian};
  }
};

struct Size {
  float width;
  float height;

  HOST_DEVICE detection::Box Centred() const { return detection::Box::Around(0, 0, width, height); }
};

// A box that is given by its centre and its size, in fractions of the input.
struct CentredBox {
  float x;
  float y;
  Size size;

  HOST_DEVICE detection::Box corners() const { return detection::Box::Around(x, y, size.width, size.height); }
};

// The anchor of each slot, and the conversion between a predictor's activated entries and its box.
struct BoxCoding {
  const Size* anchors;
  const int* anchor_of_slot;
  Size unit;           // The size of the whole input, in the anchors' units.
  bool squares_sizes;  // With new_coords an anchor is scaled by (2 entry)^2, and otherwise by exp(entry).
  float corner;        // The centre lies this share of the box's size to the right of and below the predicted point.

  HOST_DEVICE Size Anchor(int index) const {
    return {anchors[index].width / unit.width, anchors[index].height / unit.height};
  }
  HOST_DEVICE Size AnchorOf(int slot) const { return Anchor(anchor_of_slot[slot]); }

  // `entries` holds the activated x, y, width and height.
  HOST_DEVICE CentredBox Decode(const Grid& grid, const Predictor& p, const float* entries) const {
    const auto factor = [this](float entry) { return squares_sizes ? 4 * entry * entry : expf(entry); };
    const Size anchor = AnchorOf(p.slot);
    const Size size{factor(entries[kWidth]) * anchor.width, factor(entries[kHeight]) * anchor.height};
    return Moved({(static_cast<float>(p.column) + entries[kX]) / static_cast<float>(grid.width),
                  (static_cast<float>(p.row) + entries[kY]) / static_cast<float>(grid.height), size},
                 corner);
  }
  // Returns the box with the point that is predicted in place of its centre.
  HOST_DEVICE CentredBox PointOf(const CentredBox& box) const { return Moved(box, -corner); }
  HOST_DEVICE static CentredBox Moved(const CentredBox& box, float share) {
    return share == 0 ? box : CentredBox{box.x + share * box.size.width, box.y + share * box.size.height, box.size};
  }
  // Returns the activated entries that would decode to this box.
  HOST_DEVICE Lanes<4> Encode(const Grid& grid, const Predictor& p, const CentredBox& centred) const {
    const CentredBox box = PointOf(centred);
    const auto entry = [this](float factor) { return squares_sizes ? sqrtf(factor / 4) : logf(factor); };
    const Size anchor = AnchorOf(p.slot);
    return {{box.x * static_cast<float>(grid.width) - static_cast<float>(p.column),
             box.y * static_cast<float>(grid.height) - static_cast<float>(p.row), entry(box.size.width / anchor.width),
             entry(box.size.height / anchor.height)}};
  }
};

}  // namespace framework::darknet::yolo
