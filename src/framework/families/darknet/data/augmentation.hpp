// The part of Darknet's augmentation that runs on the host. It resizes a random window of an image to the net's input,
// or to one tile of a mosaic.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "caffe.pb.h"
#include "framework/families/darknet/data/dataset.hpp"
#include "framework/families/darknet/data/recolour.hpp"
#include "framework/io/image/image_view.hpp"
#include "framework/kit/random.hpp"

namespace framework::darknet {

// Draws a factor uniformly from 1 to `largest`, and inverts it half of the time.
float DrawFactor(float largest, RandomStream& random);

struct DecodedImage {
  DecodedImage(const LabelledImage& labelled, Colour colour);

  Image image;
  std::array<float, 3> mean{};  // The mean colour, which fills the part of a window that is outside the image.
  std::span<const LabelledBox> boxes;
};

// A random window, flip and colour change. It fits an image of any size, so that a clip's frames can share it.
struct Augmentation {
  Augmentation(const caffe::DarknetDataParameter& fields, RandomStream& random);

  detection::Box window;  // In fractions of the image's size. It may extend beyond the image.
  bool letter_box;
  bool mirrored;
  ColourChange colours;
};

// The net's input as bytes, and the boxes in it.
class Canvas {
 public:
  Canvas(ImageForm form, std::uint8_t* pixels) : form_(form), pixels_(pixels) {}

  // Resizes the image's window to the size of the canvas, and copies one corner of the result into `tile`. A tile at
  // the top left shows the bottom right corner, and so on. The boxes move along, and are clipped to the tile if
  // `bound`.
  void Paint(const DecodedImage& decoded, const Augmentation& augmentation, const Region& tile, bool bound);

  // Writes rows of x, y, width, height, class, in random order, and zeros after them.
  void WriteLabels(RandomStream& random, std::span<float> rows);

 private:
  ImageForm form_;
  std::uint8_t* pixels_;
  std::vector<LabelledBox> boxes_;  // In pixels.
};

}  // namespace framework::darknet
