// The part of Darknet's augmentation that runs on the host. It resizes a random window of an image to the net's input,
// or to one tile of a mosaic.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "caffe.pb.h"
#include "framework/data/item_source.hpp"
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

// Keeps the images that are decoded while it has room. Any thread may use it.
class DecodedImages {
 public:
  DecodedImages(std::vector<LabelledImage> images, int channels, std::size_t megabytes)
      : images_(std::move(images)),
        colour_(channels == 1 ? Colour::kGrey : Colour::kBgr),
        cache_(images_.size()),
        room_(megabytes << 20) {}

  std::int64_t size() const { return std::ssize(images_); }
  std::shared_ptr<const DecodedImage> At(std::int64_t index);

 private:
  std::vector<LabelledImage> images_;
  Colour colour_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const DecodedImage>> cache_;
  std::size_t room_;
};

// `fields` is the message of either data layer.
ColourChange DrawColourChange(const auto& fields, RandomStream& random) {
  return {std::lerp(-fields.hue(), fields.hue(), random.Uniform()), DrawFactor(fields.saturation(), random),
          DrawFactor(fields.exposure(), random)};
}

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
  // An item is a Tiling and then the pixels.
  static Packing PackingOf(const ImageForm& form);
  Canvas(ImageForm form, void* item);
  explicit Canvas(ImageForm form);  // This one has an item of its own.
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;
  ~Canvas() = default;

  void SetTiling(const Tiling& tiling) { std::memcpy(item_, &tiling, sizeof(tiling)); }

  // Resizes the image's window to the size of the canvas, and copies one corner of the result into `tile`. A tile at
  // the top left shows the bottom right corner, and so on. The boxes move along, and are clipped to the tile if
  // `bound`.
  void Paint(const DecodedImage& decoded, const Augmentation& augmentation, const Region& tile, bool bound);

  // Fills the canvas through an affine map from its pixels to the image's. What lies outside the image is black.
  void PaintWarped(const Image& image, const std::array<float, 6>& to_image);

  // These first change the colours on the host, which is otherwise left to the device.
  void Blur(int kernel_size, bool spares_boxes);
  void AddNoise(float deviation, RandomStream& random);  // As in Darknet, the noise only brightens.
  void MixWith(Canvas& other);                           // Takes the mean of the pixels, and the boxes of both.
  void Paste(Canvas& other, const Region& region);
  void Save(const std::filesystem::path& file);  // It draws the boxes.

  float ShortestSideOfBoxes() const;  // It is in pixels, and infinite without a box.
  // Writes rows of x, y, width, height, class, in random order, and zeros after them.
  void WriteLabels(RandomStream& random, std::span<float> rows);

 private:
  void ApplyColours();

  ImageForm form_;
  std::vector<std::uint8_t> own_item_;
  std::uint8_t* item_;
  std::uint8_t* pixels_;
  bool has_applied_colours_ = false;
  std::vector<LabelledBox> boxes_;  // In pixels.
};

}  // namespace framework::darknet
