#include "framework/io/image/histogram.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "framework/io/image/colour_spaces.hpp"
#include "framework/io/image/resampling.hpp"

namespace framework {
namespace {

constexpr int kLevels = 256;
using Histogram = std::array<std::int64_t, kLevels>;
using Levels = std::array<std::uint8_t, kLevels>;

// The region may overhang the image, which is mirrored there.
Histogram Count(const Image& image, const Region& region) {
  Histogram histogram{};
  for (int y = region.top; y < region.top + region.height; ++y) {
    const std::uint8_t* row = image.row(Reflect(y, image.height));
    for (int x = region.left; x < region.left + region.width; ++x) {
      ++histogram[row[std::int64_t{Reflect(x, image.width)} * image.channels]];
    }
  }
  return histogram;
}

// Each level becomes the share of the pixels that are no brighter.
Levels Cumulative(Histogram histogram) {
  std::inclusive_scan(histogram.begin(), histogram.end(), histogram.begin());
  const float scale = 255 / static_cast<float>(histogram.back());
  Levels levels{};
  std::ranges::transform(histogram, levels.begin(),
                         [&](std::int64_t sum) { return ToByte(static_cast<float>(sum) * scale); });
  return levels;
}

// What is above the limit is spread evenly over all levels.
Histogram Clipped(Histogram histogram, std::int64_t limit) {
  std::int64_t excess = 0;
  for (const std::int64_t count : histogram) excess += std::max<std::int64_t>(count - limit, 0);
  for (std::int64_t& count : histogram) count = std::min(count, limit) + excess / kLevels;
  const std::int64_t rest = excess % kLevels;
  for (std::int64_t i = 0; i < rest; ++i) ++histogram[i * (kLevels / rest)];
  return histogram;
}

// The two tiles along an axis whose centres a place lies between.
struct Between {
  int near;
  int far;
  float far_share;

  Between(int place, int tile_size, int tiles) {
    const float position = static_cast<float>(place) / static_cast<float>(tile_size) - 0.5F;
    const auto before = static_cast<int>(std::floor(position));
    near = std::max(before, 0);
    far = std::min(before + 1, tiles - 1);
    far_share = position - static_cast<float>(before);
  }
};

}  // namespace

void Equalize(Image& image) {
  Histogram histogram = Count(image, image.whole());
  std::int64_t& darkest = *std::ranges::find_if(histogram, [](std::int64_t count) { return count > 0; });
  if (darkest == std::int64_t{image.height} * image.width) return;
  darkest = 0;  // Becomes black.
  const Levels levels = Cumulative(histogram);
  ForEachPixel(image, [&](std::uint8_t* pixel) { *pixel = levels[*pixel]; });
}

void EqualizeLocally(int tiles, int clip_limit, Image& image) {
  // As in OpenCV, an image that does not divide evenly grows along both axes.
  const int extra = image.height % tiles == 0 && image.width % tiles == 0 ? 0 : 1;
  const int height = image.height / tiles + extra;
  const int width = image.width / tiles + extra;
  const std::int64_t limit = std::max<std::int64_t>(std::int64_t{clip_limit} * height * width / kLevels, 1);
  std::vector<Levels> levels(static_cast<std::size_t>(tiles) * tiles);
  for (int tile = 0; tile < std::ssize(levels); ++tile) {
    levels[tile] =
        Cumulative(Clipped(Count(image, {tile / tiles * height, tile % tiles * width, height, width}), limit));
  }
  for (int y = 0; y < image.height; ++y) {
    const Between down(y, height, tiles);
    for (int x = 0; x < image.width; ++x) {
      const Between across(x, width, tiles);
      std::uint8_t& value = image.row(y)[std::int64_t{x} * image.channels];
      const auto in_row = [&](int row) {
        return std::lerp(static_cast<float>(levels[row * tiles + across.near][value]),
                         static_cast<float>(levels[row * tiles + across.far][value]), across.far_share);
      };
      value = ToByte(std::lerp(in_row(down.near), in_row(down.far), down.far_share));
    }
  }
}

}  // namespace framework
