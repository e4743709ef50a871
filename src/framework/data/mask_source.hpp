// Serves images with a label for each pixel, from a list of pairs. A mask gets its image's size, crop and mirroring.
// The tops are the images, the labels (1, H, W), and the height and the width (1, 1, 2) of the part that is no padding.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "framework/data/item_order.hpp"
#include "framework/data/item_source.hpp"
#include "framework/data/transform.hpp"
#include "framework/io/image_list.hpp"

namespace framework {

class MaskSource final : public ItemSource {
 public:
  // What the second word of a line is.
  enum class Labels : std::uint8_t {
    kClasses,   // A mask of class numbers, which is resized by nearest neighbour.
    kGrey,      // A grey image, which is resized linearly.
    kFraction,  // The same, divided by 255.
    kBinary,    // The same, and then rounded to 0 or 1.
    kOneClass,  // The class of every pixel.
    kNone,      // It is not read, and every pixel gets the padding's label.
  };

  struct Options {
    std::filesystem::path list;
    std::string root_folder;
    Colour colour = Colour::kBgr;
    Labels labels = Labels::kClasses;
    ImageSize size{};             // Images are resized to this first, unless it is 0 x 0.
    std::vector<float> scales{};  // One is drawn to resize each image by.
    // If it is set, an image that is smaller than the crop is padded with the mean, and its mask with this.
    std::optional<int> padding_label{};
    int mask_divisor = 1;  // The masks are this many times smaller than the images.
    ItemOrder::Options order;
  };

  // It reads the list, and the first image to learn its shape.
  MaskSource(Options options, Transform transform);

  std::int64_t num_items() const override { return std::ssize(pairs_); }
  std::vector<Shape> item_shapes() const override { return ShapesOf(first_form_); }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  struct Loaded {
    Image image;
    Image mask;                 // It is empty if all pixels have one label.
    std::vector<float> padded;  // The image as planes, if images are padded.
    ImageView view;
  };

  // Calls `use`, and adds the line of the list to its errors.
  template <class Use>
  auto Blaming(const ListedPair& pair, const Use& use) const;
  void CheckLines() const;
  void Load(const ListedPair& pair, std::int64_t position, Loaded& loaded) const;
  void Pad(Loaded& loaded) const;
  ImageForm FormAt(std::int64_t position);
  void WriteLabels(const ListedPair& pair, const Loaded& loaded, const Placement& placement, const ImageForm& form,
                   float* out) const;
  std::vector<Shape> ShapesOf(const ImageForm& form) const;
  bool has_masks() const { return options_.labels != Labels::kOneClass && options_.labels != Labels::kNone; }

  Options options_;
  Transform transform_;
  std::vector<ListedPair> pairs_;
  ItemOrder order_;
  ImageForm first_form_;
};

}  // namespace framework
