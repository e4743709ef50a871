#include "framework/families/darknet/preprocessing.hpp"

#include <algorithm>
#include <vector>

#include "framework/core/buffer.hpp"

namespace framework::darknet {
namespace {

// The two source pixels between which an output pixel lies, along one axis. Darknet aligns the images' corner pixels,
// which cv::resize cannot do.
struct Tap {
  Tap(int index, int old_size, int new_size) {
    const double place = new_size > 1 ? static_cast<double>(index) * (old_size - 1) / (new_size - 1) : 0;
    near = static_cast<int>(place);
    far = std::min(near + 1, old_size - 1);
    fraction = static_cast<float>(place - near);
  }

  float Between(float at_near, float at_far) const { return at_near + fraction * (at_far - at_near); }

  int near;
  int far;
  float fraction;
};

// Writes the region `written` of `to`, with the image lying at `place`. Beyond that, the image's edges repeat.
// `read(channel, row, column)` gives the image's values.
void Interpolate(ImageSize from, const auto& read, const Region& place, const Region& written, const Planes& to) {
  const std::int64_t area = std::int64_t{to.size.height} * to.size.width;
  if (written.height < to.size.height || written.width < to.size.width)
    std::fill_n(to.values, to.channels * area, 0.5F);
  std::vector<Tap> columns;
  columns.reserve(written.width);
  for (int x = written.left; x < written.left + written.width; ++x) {
    columns.emplace_back(std::clamp(x - place.left, 0, place.width - 1), from.width, place.width);
  }
  for (int y = written.top; y < written.top + written.height; ++y) {
    const Tap row(std::clamp(y - place.top, 0, place.height - 1), from.height, place.height);
    for (int c = 0; c < to.channels; ++c) {
      float* out = to.values + c * area + std::int64_t{y} * to.size.width + written.left;
      for (const Tap& column : columns) {
        const auto along = [&](int line) {
          return column.Between(read(c, line, column.near), read(c, line, column.far));
        };
        *out++ = row.Between(along(row.near), along(row.far));
      }
    }
  }
}

void Interpolate(const Image& bgr, const Region& place, const Region& written, const Planes& to) {
  Image converted;
  if (bgr.channels != to.channels) ConvertChannels(to.channels == 1 ? Colour::kGrey : Colour::kBgr, converted = bgr);
  const Image& image = bgr.channels != to.channels ? converted : bgr;
  const auto read = [&image](int channel, int row, int column) {
    return static_cast<float>(image.row(row)[std::int64_t{column + 1} * image.channels - 1 - channel]) * (1.F / 255);
  };
  Interpolate({image.height, image.width}, read, place, written, to);
}

Planes PlanesOf(Blob& input) {
  return {{static_cast<int>(input.height()), static_cast<int>(input.width())},
          static_cast<int>(input.channels()),
          input.data_buffer()->OverwritePlain()};
}

// Returns `side` times the ratio of the other two, rounded down.
int InProportion(int side, int numerator, int denominator) {
  return static_cast<int>(std::clamp<std::int64_t>(std::int64_t{side} * numerator / denominator, 1, 1 << 30));
}

}  // namespace

Region PlaceIn(ImageSize input, ImageSize image, bool letter_box) {
  ImageSize size = input;
  if (letter_box && std::int64_t{input.width} * image.height < std::int64_t{input.height} * image.width) {
    size.height = InProportion(image.height, input.width, image.width);
  } else if (letter_box) {
    size.width = InProportion(image.width, input.height, image.height);
  }
  return {(input.height - size.height) / 2, (input.width - size.width) / 2, size.height, size.width};
}

detection::Box WindowOf(const Region& place, ImageSize input) {
  return detection::Box::Around(0.5F, 0.5F, static_cast<float>(place.width) / static_cast<float>(input.width),
                                static_cast<float>(place.height) / static_cast<float>(input.height));
}

void ResizeInto(const Planes& from, const Region& place, const Planes& to) {
  const auto read = [&from](int channel, int row, int column) {
    return from.values[(std::int64_t{channel} * from.size.height + row) * from.size.width + column];
  };
  Interpolate(from.size, read, place, place, to);
}

void ResizeInto(const Image& bgr, const Region& place, const Planes& to) { Interpolate(bgr, place, place, to); }

detection::Box FeedWhole(const Image& bgr, bool letter_box, Blob& input) {
  const Planes planes = PlanesOf(input);
  const Region place = PlaceIn(planes.size, {bgr.height, bgr.width}, letter_box);
  ResizeInto(bgr, place, planes);
  return WindowOf(place, planes.size);
}

void FeedMiddle(const Image& bgr, Blob& input) {
  const Planes planes = PlanesOf(input);
  const int shorter = std::min(bgr.height, bgr.width);
  const int height = InProportion(bgr.height, planes.size.width, shorter);
  const int width = InProportion(bgr.width, planes.size.width, shorter);
  Interpolate(bgr, {(planes.size.height - height) / 2, (planes.size.width - width) / 2, height, width},
              {0, 0, planes.size.height, planes.size.width}, planes);
}

}  // namespace framework::darknet
