// The images that a list names: decoded, resized and transformed into the first top.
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
#include "framework/io/image_list.hpp"

namespace framework {

class ImageListSource final : public ItemSource {
 public:
  struct Options {
    std::filesystem::path list;
    std::string root_folder;
    Colour colour = Colour::kBgr;
    int height = 0;  // To resize to, unless both are 0.
    int width = 0;
    ItemOrder::Options order;
  };

  // One image as it is served.
  struct Item {
    const ListedImage& image;
    std::int64_t entry;  // Its index in the list.
    std::int64_t index;  // In the batch.
    ImageForm form;      // After the transform.
    Placement placement;
    std::int64_t position;  // In the endless sequence: what its random numbers follow from.
  };

  // The tops after the first.
  struct Labels {
    std::vector<Shape> shapes;
    // Several threads call it at once.
    std::function<void(const Item& item, std::span<float* const> tops)> write;
  };

  // There is at least one image. Reads the first, for its shape.
  ImageListSource(std::vector<ListedImage> images, Options options, Transform transform, Labels labels);

  std::int64_t num_items() const override { return std::ssize(images_); }
  std::vector<Shape> item_shapes() const override { return ShapesOf(first_form_); }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  // Loads an image into `image`, unless that has it already, and calls `use`. Errors get its name and line.
  template <class Use>
  auto WithImage(std::int64_t entry, Image& image, bool loaded, const Use& use) const;
  ImageForm LoadForm(std::int64_t entry, Image& image) const;
  std::vector<Shape> ShapesOf(const ImageForm& form) const;

  std::vector<ListedImage> images_;
  Options options_;
  Transform transform_;
  Labels labels_;
  ItemOrder order_;
  ImageForm first_form_;
  bool forms_vary_ = false;
};

}  // namespace framework
