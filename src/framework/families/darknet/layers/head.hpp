// What the Region and Yolo heads share: the layout of their blobs, true boxes, and the sums behind a reported loss.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/box.hpp"
#include "framework/kit/domains.hpp"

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

}  // namespace framework::darknet::yolo
