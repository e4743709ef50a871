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

// Throws unless the picture is of bytes, in 1, 3 or 4 channels. The message lacks its subject.
void CopyToImage(const Picture& picture, Image& image);

// Writes the values as (channel, row, column).
template <class T>
void CopyAsPlanes(const Picture& picture, T* out) {
  const auto copy = [&](const auto* in) {
    const std::int64_t area = std::int64_t{picture.form.height} * picture.form.width;
    const std::int64_t channels = picture.form.channels;
    for (std::int64_t c = 0; c < channels; ++c) {
      for (std::int64_t i = 0; i < area; ++i)
        *out++ = static_cast<T>(in[picture.planar ? c * area + i : i * channels + c]);
    }
  };
  picture.form.floats ? copy(static_cast<const float*>(picture.values))
                      : copy(static_cast<const std::uint8_t*>(picture.values));
}

}  // namespace framework
