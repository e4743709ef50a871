// Cameras store a photograph as the sensor saw it, and note in its Exif data how to turn it.
#include <algorithm>

#include "framework/io/image/codecs.hpp"

namespace framework {

int ExifOrientation(std::string_view tiff) {
  constexpr std::uint32_t kOrientationTag = 0x0112;
  constexpr std::size_t kEntryBytes = 12;
  const auto number = [&](std::size_t offset, int size) {
    return NumberAt(tiff, offset, size, tiff.starts_with("MM"));
  };
  const std::size_t directory = number(4, 4);
  for (std::uint32_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (entry >= tiff.size()) break;
    if (number(entry, 2) != kOrientationTag) continue;
    const auto orientation = static_cast<int>(number(entry + 8, 2));
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
  }
  return 1;
}

void TurnUpright(int orientation, Image& image) {
  if (orientation == 1) return;
  const bool transposed = orientation >= 5;
  // Both are axes of the stored image.
  const bool rows_reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const Image stored = image;
  if (transposed) image.Reshape(stored.channels, stored.width, stored.height);
  for (int y = 0; y < stored.height; ++y) {
    const std::uint8_t* in = stored.row(rows_reversed ? stored.height - 1 - y : y);
    for (int x = 0; x < stored.width; ++x) {
      const std::int64_t from = columns_reversed ? stored.width - 1 - x : x;
      const std::int64_t to = transposed ? y : x;
      std::copy_n(in + from * stored.channels, stored.channels, image.row(transposed ? x : y) + to * stored.channels);
    }
  }
}

}  // namespace framework
