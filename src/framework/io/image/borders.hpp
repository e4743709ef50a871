// Crops and pads images. In both functions `to` must be a different image from `from`, and `colour` has one value for
// each channel, one value for all channels, or none for black.
#pragma once

#include <cstdint>
#include <span>

#include "framework/image.hpp"

namespace framework {

// Copies `region` into `to`. Any part of the region that lies outside the image is filled with `colour`.
void CropWithFill(const Image& from, const Region& region, std::span<const float> colour, Image& to);

enum class Border : std::uint8_t { kConstant, kReflect, kReplicate };

// Centres the image in one of `size`, which must be at least as large. Only Border::kConstant uses `colour`.
void Pad(const Image& from, ImageSize size, Border border, std::span<const float> colour, Image& to);

}  // namespace framework
