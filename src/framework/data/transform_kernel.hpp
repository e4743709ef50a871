// The part of a Transform that runs on the device. It turns cropped images into a top's values.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// Says where an image was cropped and how its values are stored. In a batch, a Placement precedes each image's values.
struct Placement {
  int top = 0;  // The crop's offset within the whole image.
  int left = 0;
  bool mirrored = false;
  bool planar = false;  // Whether the order is (channel, row, column) rather than (row, column, channel).
};

// The channels that hold horizontal flow, which mirroring turns from v into 255 - v.
enum class FlowChannels : std::uint8_t { kNone, kEven, kThird };

// This kernel runs over Images, and computes (value - mean) * scale. A mean image is cropped and mirrored along with
// the image. T is a byte or a float.
template <class T>
struct UnpackImages {
  const std::uint8_t* items;
  std::int64_t item_bytes;
  Images images;
  const float* mean;  // (channels, mean_height, mean_width), or one value a channel if those are 0.
  int mean_height;
  int mean_width;
  const float* scales;     // One for each channel, in the order of the result.
  bool reverses_channels;  // The mean has the order of the result.
  FlowChannels flow;
  float* out;

  template <int N>
  HOST_DEVICE void Run(const Position& at, std::int64_t index) const {
    const std::uint8_t* item = items + at.image * item_bytes;
    const Placement placement = *reinterpret_cast<const Placement*>(item);
    const T* values = reinterpret_cast<const T*>(item + sizeof(Placement));
    const int column = placement.mirrored ? images.width - 1 - at.column : at.column;
    const std::int64_t pixel = std::int64_t{at.row} * images.width + column;
    Store(out + index, MakeLanes<N>([&](int lane) {
            const std::int64_t c = at.channel + lane;
            const std::int64_t from = reverses_channels ? images.channels - 1 - c : c;
            const T value =
                values[placement.planar ? from * images.height * images.width + pixel : pixel * images.channels + from];
            const std::int64_t in_mean =
                mean_width == 0 ? c : (c * mean_height + placement.top + at.row) * mean_width + placement.left + column;
            const bool is_flow = flow == FlowChannels::kEven ? c % 2 == 0 : flow == FlowChannels::kThird && c == 2;
            const auto number = static_cast<float>(value);
            return ((is_flow && placement.mirrored ? 255 - number : number) - mean[in_mean]) * scales[c];
          }));
  }
};

}  // namespace framework
