// The host's half of Darknet's augmentation: a random window of an image, stretched over the net's input or a tile of
// it.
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

// A uniform draw from 1 to `largest`, inverted half the time.
float DrawFactor(float largest, RandomStream& random);

struct DecodedImage {
  DecodedImage(const LabelledImage& labelled, Colour colour);

  Image image;
  std::array<float, 3> mean{};  // The mean colour, which fills the part of a window that is outside the image.
  std::span<const LabelledBox> boxes;
};

// One draw of window, mirroring and colours. It fits an image of any size, so that a clip's frames can share it.
struct Augmentation {
  Augmentation(const caffe::DarknetDataParameter& fields, RandomStream& random);

  detection::Box window;  // In fractions of the image, which it may leave.
  bool letter_box;
  bool mirrored;
  ColourChange colours;
};

// The net's input as bytes, and the boxes in it.
class Canvas {
 public:
  Canvas(ImageForm form, std::uint8_t* pixels) : form_(form), pixels_(pixels) {}

  // Stretches the image's window to the canvas's size, and shows a part of that in `tile`: the corner opposite to the
  // canvas's corner that the tile is in. Boxes move with it, and are cut to the tile if `bound`.
  void Paint(const DecodedImage& decoded, const Augmentation& augmentation, const Region& tile, bool bound);

  // Writes rows of x, y, width, height, class, in random order, and zeros after them.
  void WriteLabels(RandomStream& random, std::span<float> rows);

 private:
  ImageForm form_;
  std::uint8_t* pixels_;
  std::vector<LabelledBox> boxes_;  // In pixels.
};

}  // namespace framework::darknet
