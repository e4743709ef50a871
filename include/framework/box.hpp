// Upright rectangles, how much two of them overlap, and what a detector finds in them.
#pragma once

#include <cmath>

#include "framework/kit/portable.hpp"

namespace framework::detection {

// A box is given by two corners, in fractions of the image's width and height unless said otherwise.
struct Box {
  float x1 = 0;
  float y1 = 0;
  float x2 = 0;
  float y2 = 0;

  HOST_DEVICE static Box Around(float x, float y, float width, float height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }
  HOST_DEVICE static Box From(const float* corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

  HOST_DEVICE void CopyTo(float* corners) const {
    corners[0] = x1;
    corners[1] = y1;
    corners[2] = x2;
    corners[3] = y2;
  }

  HOST_DEVICE float width() const { return x2 - x1; }
  HOST_DEVICE float height() const { return y2 - y1; }
  HOST_DEVICE float centre_x() const { return (x1 + x2) / 2; }
  HOST_DEVICE float centre_y() const { return (y1 + y2) / 2; }
  HOST_DEVICE bool has_area() const { return x2 > x1 && y2 > y1; }
  HOST_DEVICE float area() const { return has_area() ? width() * height() : 0; }

  bool operator==(const Box&) const = default;
};

inline constexpr Box kWholeImage = {0, 0, 1, 1};

// If the boxes do not overlap, the result's corners are reversed and it has no area.
HOST_DEVICE Box Intersection(const Box& a, const Box& b) {
  return {Max(a.x1, b.x1), Max(a.y1, b.y1), Min(a.x2, b.x2), Min(a.y2, b.y2)};
}

// Returns the smallest box that holds both.
HOST_DEVICE Box EnclosingBox(const Box& a, const Box& b) {
  return {Min(a.x1, b.x1), Min(a.y1, b.y1), Max(a.x2, b.x2), Max(a.y2, b.y2)};
}

HOST_DEVICE Box Clamped(const Box& box, float right = 1, float bottom = 1) {
  const auto clamp = [](float value, float high) { return Max(Min(value, high), 0.F); };
  return {clamp(box.x1, right), clamp(box.y1, bottom), clamp(box.x2, right), clamp(box.y2, bottom)};
}

HOST_DEVICE Box Scaled(const Box& box, float x_factor, float y_factor) {
  return {box.x1 * x_factor, box.y1 * y_factor, box.x2 * x_factor, box.y2 * y_factor};
}

// Returns the box in fractions of the window.
HOST_DEVICE Box RelativeTo(const Box& box, const Box& window) {
  return {(box.x1 - window.x1) / window.width(), (box.y1 - window.y1) / window.height(),
          (box.x2 - window.x1) / window.width(), (box.y2 - window.y1) / window.height()};
}

// Returns the intersection over union.
HOST_DEVICE float IoU(const Box& a, const Box& b) {
  const float shared = Intersection(a, b).area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

// Returns the IoU of boxes whose corners name their first and last pixels, as in PASCAL VOC.
HOST_DEVICE float PixelIoU(const Box& a, const Box& b) {
  return IoU({a.x1, a.y1, a.x2 + 1, a.y2 + 1}, {b.x1, b.y1, b.x2 + 1, b.y2 + 1});
}

// Returns IoU - (d^2 / c^2)^power, where d is the distance between the centres and c is the diagonal of the enclosing
// box. Zheng et al., 2020.
HOST_DEVICE float DistanceIoU(const Box& a, const Box& b, float power = 1) {
  const Box enclosing = EnclosingBox(a, b);
  const float diagonal = enclosing.width() * enclosing.width() + enclosing.height() * enclosing.height();
  const float dx = a.centre_x() - b.centre_x();
  const float dy = a.centre_y() - b.centre_y();
  return IoU(a, b) - (diagonal > 0 ? powf((dx * dx + dy * dy) / diagonal, power) : 0);
}

struct Detection {
  int image = 0;
  int label = 0;
  float score = 0;
  Box box;
};

}  // namespace framework::detection
