// One pixel from BGR to another colour space or back, in place. The scales are those of OpenCV's 8-bit images.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "framework/image.hpp"

namespace framework {

// The nearest byte.
inline std::uint8_t ToByte(float value) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves no room for a fraction, so halves go to even.
  return static_cast<std::uint8_t>(std::clamp(value, 0.F, 255.F) + kRounder - kRounder);
}

// Hue counts steps of 2 degrees, and wraps past 180.
void BgrToHsv(std::uint8_t* pixel);
void HsvToBgr(std::uint8_t* pixel);
void BgrToYCrCb(std::uint8_t* pixel);
void YCrCbToBgr(std::uint8_t* pixel);
void BgrToLab(std::uint8_t* pixel);

template <class Change>
void ForEachPixel(Image& image, const Change& change) {
  for (std::size_t i = 0; i < image.values.size(); i += image.channels) change(&image.values[i]);
}

}  // namespace framework
