// A view of a picture's values, in any of the ways that decoders and databases hold them.
#pragma once

#include <cstdint>

#include "framework/format.hpp"
#include "framework/io/image/image.hpp"

namespace framework {

struct PictureForm {
  int channels = 0;
  int height = 0;
  int width = 0;
  bool floats = false;  // Otherwise bytes.

  Shape shape() const { return {channels, height, width}; }
  std::int64_t count() const { return std::int64_t{channels} * height * width; }
  std::int64_t value_bytes() const { return floats ? 4 : 1; }
  bool operator==(const PictureForm&) const = default;
};

struct Picture {
  PictureForm form;
  const void* values = nullptr;
  bool planar = false;  // (channel, row, column) rather than (row, column, channel).
};

inline Picture ViewOf(const Image& image) {
  return {.form = {image.channels, image.height, image.width}, .values = image.values.data()};
}

}  // namespace framework
