// The names and sizes of a test set's images, which are needed to convert boxes back to pixels.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/box.hpp"
#include "framework/data/resizing.hpp"
#include "framework/layer.hpp"

namespace framework::detection {

// Images are numbered in the order of the data. Numbers past the last image start again at the first.
class ImageSizes {
 public:
  // `fields` is a message with name_size_file and resize_param, and `message` is its path in the layer.
  template <class Fields>
  ImageSizes(const Layer& layer, std::string_view message, const Fields& fields) {
    Read(layer, fields.name_size_file());
    // Warping leaves coordinates that are fractions of the image unchanged, so there is nothing to undo.
    if (fields.resize_param().resize_mode() == caffe::ResizeParameter::WARP) return;
    resizing_.emplace(fields.resize_param(), FieldChecker(layer.origin()).Inside(message).Inside("resize_param"));
  }

  std::int64_t count() const { return std::ssize(images_); }
  const std::string& name(std::int64_t image) const { return images_[image % count()].name; }
  // Undoes the resizing, and clips the box to the image.
  Box ToPixels(std::int64_t image, const Box& box) const;

 private:
  struct Entry {
    std::string name;
    ImageSize size;
  };

  void Read(const Layer& layer, const std::string& named);

  std::vector<Entry> images_;
  std::optional<Resizing> resizing_;
};

}  // namespace framework::detection
