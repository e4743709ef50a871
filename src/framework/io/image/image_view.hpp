// A view of an image's values, in any of the ways that decoders and databases hold them.
#pragma once

#include <cstdint>

#include "framework/format.hpp"
#include "framework/image.hpp"
#include "framework/shape.hpp"

namespace framework {

// An image's shape and element type.
struct ImageForm {
  int channels = 0;
  int height = 0;
  int width = 0;
  bool floats = false;  // Whether the values are floats rather than bytes.

  Shape shape() const { return {channels, height, width}; }
  std::int64_t count() const { return std::int64_t{channels} * height * width; }
  std::int64_t value_bytes() const { return floats ? 4 : 1; }
  bool operator==(const ImageForm&) const = default;
};

struct ImageView {
  ImageForm form;
  const void* values = nullptr;
  bool planar = false;  // Whether the order is (channel, row, column) rather than (row, column, channel).
};

inline ImageView ViewOf(const Image& image) {
  return {.form = {image.channels, image.height, image.width}, .values = image.values.data()};
}

// Throws unless the image is of bytes, in 1, 3 or 4 channels. The caller adds the image's name to the error.
void CopyToImage(const ImageView& view, Image& image);

// Writes the values as (channel, row, column).
template <class T>
void CopyAsPlanes(const ImageView& view, T* out) {
  const auto copy = [&](const auto* in) {
    const std::int64_t area = std::int64_t{view.form.height} * view.form.width;
    const std::int64_t channels = view.form.channels;
    for (std::int64_t c = 0; c < channels; ++c) {
      for (std::int64_t i = 0; i < area; ++i)
        *out++ = static_cast<T>(in[view.planar ? c * area + i : i * channels + c]);
    }
  };
  view.form.floats ? copy(static_cast<const float*>(view.values)) : copy(static_cast<const std::uint8_t*>(view.values));
}

}  // namespace framework
