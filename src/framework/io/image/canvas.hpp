// Cutting a region out of an image, where the region may overhang it.
#pragma once

#include <cstdint>
#include <span>

#include "framework/image.hpp"

namespace framework {

// What lies beyond the edges.
enum class Border : std::uint8_t { kColour, kMirrored, kRepeated };

// `colour` has a value for each channel, one for all, or none for black. `to` is another image than `from`.
void CutOut(const Image& from, const Region& region, Border border, std::span<const float> colour, Image& to);

}  // namespace framework
