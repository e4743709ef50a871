#include "framework/io/image/resize.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace framework {
namespace {

constexpr int kOne = 1 << 11;  // Weights are in fixed point.

// The two pixels along one axis that a new one lies between.
struct Tap {
  int near;
  int far;
  int near_weight;
  int far_weight;
};

// Beyond an edge both pixels are the same one. OpenCV then still splits the weight between rows, but not between
// columns, which shows in the rounding.
Tap TapAt(int index, int old_size, int new_size, bool split_at_edges) {
  const double step = 1 / (static_cast<double>(new_size) / old_size);
  const auto position = static_cast<float>((index + 0.5) * step - 0.5);
  const auto near = static_cast<int>(std::floor(position));
  const bool at_edge = near < 0 || near >= old_size - 1;
  const float share = at_edge && !split_at_edges ? 0 : position - static_cast<float>(near);
  return {.near = std::clamp(near, 0, old_size - 1),
          .far = std::clamp(near + 1, 0, old_size - 1),
          .near_weight = static_cast<int>(std::lrint((1 - share) * kOne)),
          .far_weight = static_cast<int>(std::lrint(share * kOne))};
}

// An old row at the new width, with 7 bits after the point.
struct StretchedRow {
  int index = -1;
  std::vector<std::int16_t> values;
};

template <int kChannels>
void Stretch(const std::uint8_t* row, const std::vector<Tap>& columns, std::int16_t* out) {
  for (const Tap tap : columns) {
    const std::uint8_t* near = row + std::int64_t{tap.near} * kChannels;
    const std::uint8_t* far = row + std::int64_t{tap.far} * kChannels;
    for (int c = 0; c < kChannels; ++c) *out++ = (near[c] * tap.near_weight + far[c] * tap.far_weight) >> 4;
  }
}

void Blend(const std::int16_t* near, const std::int16_t* far, const Tap& tap, std::int64_t size, std::uint8_t* out) {
  const auto near_weight = static_cast<std::int16_t>(tap.near_weight);
  const auto far_weight = static_cast<std::int16_t>(tap.far_weight);
  for (std::int64_t i = 0; i < size; ++i)
    out[i] = ((near[i] * near_weight >> 16) + (far[i] * far_weight >> 16) + 2) >> 2;
}

}  // namespace

void Resize(const Image& from, const Region& region, int height, int width, Image& to) {
  to.Reshape(from.channels, height, width);
  std::vector<Tap> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = TapAt(x, region.width, width, false);

  const auto stretch = from.channels == 1 ? Stretch<1> : from.channels == 3 ? Stretch<3> : Stretch<4>;
  const auto load = [&](int index, StretchedRow& row) {
    if (row.index == index) return;
    row.index = index;
    row.values.resize(to.row_size());
    stretch(from.row(region.top + index) + std::int64_t{region.left} * from.channels, columns, row.values.data());
  };
  StretchedRow near;
  StretchedRow far;
  for (int y = 0; y < height; ++y) {
    const Tap tap = TapAt(y, region.height, height, true);
    if (far.index == tap.near) std::swap(near, far);
    load(tap.near, near);
    load(tap.far, far);
    Blend(near.values.data(), far.values.data(), tap, to.row_size(), to.row(y));
  }
}

void ResizeInPlace(Image& image, int height, int width) {
  if ((height == 0 && width == 0) || (height == image.height && width == image.width)) return;
  thread_local Image spare;
  Resize(image, image.whole(), height, width, spare);
  std::swap(image, spare);
}

}  // namespace framework
