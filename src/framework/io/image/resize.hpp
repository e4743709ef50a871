// Resizes images with OpenCV.
#pragma once

#include <cstdint>

#include "framework/image.hpp"

namespace framework {

enum class Interpolation : std::uint8_t { kLinear, kArea, kNearest, kCubic, kLanczos };

// Returns kArea if both sides shrink, since the other methods skip pixels. Labels keep kNearest.
inline Interpolation Antialiased(Interpolation method, ImageSize from, ImageSize to) {
  const bool shrinks = to.height < from.height && to.width < from.width;
  return shrinks && method != Interpolation::kNearest ? Interpolation::kArea : method;
}

// Resizes `region`, which must lie within `from`, into `to`, which must be a different image.
void Resize(const Image& from, const Region& region, ImageSize size, Image& to,
            Interpolation interpolation = Interpolation::kLinear);

// This does nothing if the image has that size already, or if the size is 0 x 0.
void ResizeInPlace(Image& image, int height, int width, Interpolation interpolation = Interpolation::kLinear);

}  // namespace framework
