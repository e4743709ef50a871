// Serves the images that a list names. They are decoded, resized and transformed into the first top.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "framework/data/item_order.hpp"
#include "framework/data/item_source.hpp"
#include "framework/data/transform.hpp"
#include "framework/io/image/resize.hpp"
#include "framework/io/image_list.hpp"

namespace framework {

class ImageListSource final : public ItemSource {
 public:
  struct Options {
    std::filesystem::path list;
    std::string root_folder;
    Colour colour = Colour::kBgr;
    Interpolation interpolation = Interpolation::kLinear;
    int height = 0;  // Images are resized to this height and width, unless both are 0.
    int width = 0;
    ItemOrder::Options order;
  };

  // One image as it is served.
  struct Item {
    const ListedImage& image;
    std::int64_t entry;  // The index in the list.
    std::int64_t index;  // The index in the batch.
    ImageForm form;      // The shape after the transform.
    Placement placement;
    std::int64_t position;  // The position in the endless sequence, which seeds the item's random numbers.
    ImageSize stored;       // The image's size in its file.
    ImageSize resized;      // Its size before the transform.
  };

  // The tops after the first.
  struct Labels {
    std::vector<Shape> shapes;
    // Several threads call it at once.
    std::function<void(const Item& item, std::span<float* const> tops)> write;
  };

  // `images` must not be empty. The constructor reads the first image to learn its shape.
  ImageListSource(std::vector<ListedImage> images, Options options, Transform transform, Labels labels);

  std::int64_t num_items() const override { return std::ssize(images_); }
  std::vector<Shape> item_shapes() const override { return ShapesOf(first_form_); }
  Shape uncropped_shape() const override { return uncropped_shape_; }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  struct Loaded {
    Image image;
    ImageSize stored;
  };

  // Reads an entry into `image`, unless it is `loaded` already, and calls `use`. Adds the entry's name and line to
  // errors.
  template <class Use>
  auto WithImage(std::int64_t entry, Loaded& image, bool loaded, const Use& use) const;
  ImageForm LoadForm(std::int64_t entry, Loaded& image) const;
  std::vector<Shape> ShapesOf(const ImageForm& form) const;

  std::vector<ListedImage> images_;
  Options options_;
  Transform transform_;
  Labels labels_;
  ItemOrder order_;
  ImageForm first_form_;
  Shape uncropped_shape_;
  bool forms_vary_ = false;
};

}  // namespace framework
