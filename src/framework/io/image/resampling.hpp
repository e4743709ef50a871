// Resizing and blurring by weighted sums, one axis at a time. Results are within a level of OpenCV's.
#pragma once

#include <cstdint>

#include "framework/image.hpp"

namespace framework {

enum class Interpolation : std::uint8_t { kLinear, kArea, kNearest, kCubic, kLanczos };

// `to` is another image than `from`.
void Resample(const Image& from, int height, int width, Interpolation method, Image& to);
void GaussianBlur(int radius, float sigma, Image& image);

// Where an index beyond the edges lands if the image is mirrored there, without repeating its edge.
int Reflect(int index, int size);

}  // namespace framework
