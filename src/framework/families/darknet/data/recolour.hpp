// The part of Darknet's augmentation that runs on the device. It jitters the colours of images while it converts them
// from bytes to floats.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/portable.hpp"

namespace framework::darknet {

struct ColourChange {
  float hue = 0;  // The shift of hue, as a fraction of the colour circle.
  float saturation = 1;
  float exposure = 1;
};

// In a batch, this header precedes each image's interleaved BGR or grey bytes. Without a mosaic, the first tile is the
// whole image.
struct Tiling {
  int cut_x = 0;
  int cut_y = 0;
  ColourChange colours[4];  // Top left, top right, bottom left, bottom right.
};

// This kernel runs over Indices, one for each pixel. The result is RGB or grey planes, from 0 to 1.
struct Recolour {
  const std::uint8_t* items;
  std::int64_t item_bytes;
  int channels;
  int height;
  int width;
  float* out;

  HOST_DEVICE void operator()(std::int64_t image) const {
    const std::int64_t area = std::int64_t{height} * width;
    const std::int64_t pixel = TakeCoordinate(image, area);
    std::int64_t row = pixel;
    const std::int64_t column = TakeCoordinate(row, width);
    const std::uint8_t* item = items + image * item_bytes;
    const auto& tiling = *reinterpret_cast<const Tiling*>(item);
    const ColourChange change = tiling.colours[(row < tiling.cut_y ? 0 : 2) + (column < tiling.cut_x ? 0 : 1)];
    const std::uint8_t* in = item + sizeof(Tiling) + pixel * channels;
    float* first = out + image * channels * area + pixel;
    if (channels == 1) {
      *first = Min(static_cast<float>(in[0]) / 255 * change.exposure, 1.F);
      return;
    }

    const float blue = in[0];
    const float green = in[1];
    const float red = in[2];
    const float high = Max(Max(red, green), blue);
    const float range = high - Min(Min(red, green), blue);
    const float step = 1 / Max(range, 1.F);
    const float sixths = high == red     ? (green - blue) * step
                         : high == green ? 2 + (blue - red) * step
                                         : 4 + (red - green) * step;
    const float value = high / 255 * change.exposure;
    const float chroma = value * range / Max(high, 1.F) * change.saturation;
    // A channel is at its maximum within a sixth of a turn of its own hue, and at its minimum beyond a third.
    UNROLL
    for (int c = 0; c < 3; ++c) {
      const float turns = (sixths - static_cast<float>(2 * c)) / 6 + change.hue;
      const float distance = 6 * fabsf(turns - rintf(turns));
      first[c * area] = Min(Max(value - chroma * Min(Max(distance - 1, 0.F), 1.F), 0.F), 1.F);
    }
  }
};

}  // namespace framework::darknet
