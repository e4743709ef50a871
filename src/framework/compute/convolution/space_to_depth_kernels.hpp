// The kernels of space_to_depth.cpp. Images and filters are rearranged alike.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// Each block of pixels of the padded `plain` array is one pixel of the `packed` one. Its channels are in the order
// (channel, row in the block, column in the block), and any that remain are zeros.
//
// `packed` may hold several copies of all the items. Each copy lies `shift` columns to the right of the one before.
struct BlockLayout {
  struct Axis {
    int block;
    int pad;
  };

  Images plain;
  Images packed;
  Axis rows;
  Axis columns;
  int shift = 0;
};

// Packs the blocks. It runs over the packed Images.
template <class T>
struct PackBlocks : BlockLayout {
  const float* from;
  T* to;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    std::int64_t image = p.image;
    int left = p.column * columns.block - columns.pad;
    for (; image >= plain.num; image -= plain.num) left -= shift;
    const auto first = static_cast<int>(p.channel);
    int dx = first % columns.block;
    int dy = first / columns.block % rows.block;
    int channel = first / columns.block / rows.block;
    Store(to + i, MakeLanes<N>([&](int /*lane*/) {
            const float value = At(image, channel, p.row * rows.block + dy - rows.pad, left + dx);
            if (++dx == columns.block) dx = 0;
            if (dx == 0 && ++dy == rows.block) dy = 0;
            if (dx == 0 && dy == 0) ++channel;
            return value;
          }));
  }

  HOST_DEVICE float At(std::int64_t image, int channel, int row, int column) const {
    const bool inside =
        channel < plain.channels && row >= 0 && row < plain.height && column >= 0 && column < plain.width;
    return inside ? from[plain.PlaneStart(image, channel) + std::int64_t{row} * plain.width + column] : 0;
  }
};

// Computes the gradient of PackBlocks. It runs over Indices, one for each plain element.
template <class T>
struct UnpackBlocks : BlockLayout {
  const T* from;
  float* to;
  bool accumulate;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const Position p = plain.PositionOf(i);
    float sum = accumulate ? to[i] : 0;
    int x = p.column + columns.pad;
    for (std::int64_t image = p.image; image < packed.num; image += plain.num, x += shift) {
      sum += At(image, p.channel, p.row + rows.pad, x);
    }
    to[i] = sum;
  }

  HOST_DEVICE float At(std::int64_t image, std::int64_t plain_channel, int y, int x) const {
    const int row = y / rows.block;
    const int column = x / columns.block;
    const std::int64_t channel = (plain_channel * rows.block + y % rows.block) * columns.block + x % columns.block;
    const std::int64_t at =
        packed.PlaneStart(image, channel) + (std::int64_t{row} * packed.width + column) * packed.pixel_stride();
    // The last rows and columns may lie beyond every window, and then have no gradient.
    return row < packed.height && column < packed.width ? LoadOne(from + at) : 0;
  }
};

}  // namespace framework
