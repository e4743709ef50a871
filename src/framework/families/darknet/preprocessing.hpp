// Brings images to a net's input as Darknet does for inference: RGB from 0 to 1, resized with the corners aligned.
#pragma once

#include "framework/blob.hpp"
#include "framework/box.hpp"
#include "framework/image.hpp"

namespace framework::darknet {

// An image of floats, with a plane for each channel.
struct Planes {
  ImageSize size;
  int channels = 0;
  float* values = nullptr;
};

// Returns where an image lies in an input: all over it, or with `letter_box` in its middle, in proportion.
Region PlaceIn(ImageSize input, ImageSize image, bool letter_box);
// Returns that region in fractions of the input. Like Darknet it takes the image to be centred exactly, where it may be
// half a pixel off.
detection::Box WindowOf(const Region& place, ImageSize input);

// These resize an image into a region of `to`, which has as many channels, and make the rest grey.
void ResizeInto(const Planes& from, const Region& place, const Planes& to);
void ResizeInto(const Image& bgr, const Region& place, const Planes& to);

// Writes a detector's input of one row, and returns the window in which the image lies.
detection::Box FeedWhole(const Image& bgr, bool letter_box, Blob& input);
// Writes a classifier's: the middle of the image, once that is resized until its shorter side is the input's width.
void FeedMiddle(const Image& bgr, Blob& input);

}  // namespace framework::darknet
