// Bilinear resizing, with pixel centres at half-integers and no antialiasing.
#pragma once

#include "framework/image.hpp"

namespace framework {

// Stretches a region, which lies within `from`, over another image. It rounds as OpenCV's INTER_LINEAR does.
void Resize(const Image& from, const Region& region, int height, int width, Image& to);

// Leaves an image alone if it has that size, or if the size is 0 x 0.
void ResizeInPlace(Image& image, int height, int width);

}  // namespace framework
