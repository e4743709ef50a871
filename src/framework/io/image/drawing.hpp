// Rectangles and text on a BGR image. Whatever falls outside it is left out.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "framework/image.hpp"

namespace framework {

using Bgr = std::array<std::uint8_t, 3>;

void FillRegion(const Region& region, Bgr colour, Image& image);
void OutlineRegion(const Region& region, int thickness, Bgr colour, Image& image);  // On its inside.

// One line in a font of 5 x 8 dots, each `zoom` pixels wide. Characters beyond ASCII show as question marks.
Region TextSize(std::string_view text, int zoom);
void DrawText(std::string_view text, int top, int left, int zoom, Bgr colour, Image& image);

}  // namespace framework
