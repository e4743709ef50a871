#include "framework/io/image/canvas.hpp"

#include <algorithm>
#include <vector>

#include "framework/io/image/colour_spaces.hpp"
#include "framework/io/image/resampling.hpp"

namespace framework {

void CutOut(const Image& from, const Region& region, Border border, std::span<const float> colour, Image& to) {
  to.Reshape(from.channels, region.height, region.width);
  const std::int64_t channels = from.channels;
  const auto source = [&](int index, int size) {
    return border == Border::kMirrored ? Reflect(index, size) : std::clamp(index, 0, size - 1);
  };
  std::vector<std::uint8_t> plain(to.row_size());
  if (border == Border::kColour && !colour.empty()) {
    for (std::size_t i = 0; i < plain.size(); ++i) plain[i] = ToByte(colour[i % channels % colour.size()]);
  }
  // The columns of `to` that the image covers.
  const int first = std::clamp(-region.left, 0, region.width);
  const int end = std::clamp(from.width - region.left, first, region.width);
  for (int y = 0; y < region.height; ++y) {
    std::uint8_t* out = to.row(y);
    const int row = source(region.top + y, from.height);
    const auto copy = [&](int x, int column, int count) {
      std::copy_n(from.row(row) + column * channels, count * channels, out + x * channels);
    };
    if (border == Border::kColour) {
      std::ranges::copy(plain, out);
      if (row != region.top + y) continue;
    } else {
      for (int x = 0; x < region.width; ++x) {
        if (x < first || x >= end) copy(x, source(region.left + x, from.width), 1);
      }
    }
    if (first < end) copy(first, region.left + first, end - first);
  }
}

}  // namespace framework
