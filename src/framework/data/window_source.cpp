#include "framework/data/window_source.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/io/image/resize.hpp"
#include "framework/kit/random.hpp"

namespace framework {
namespace {

// The part of a window that lies within the image, and its place in the square, along one axis.
struct Span {
  int from;
  int length;
  int to;
  int new_length;
};

// The window spans the pixels from `first` to `last`. `half` is half of the length to show around its middle.
Span Project(int first, int last, float half, int image_size, bool reversed, const WindowSource::Options& options) {
  const auto size = static_cast<float>(options.size);
  const auto round = [](float value) { return static_cast<std::int64_t>(std::llround(value)); };
  std::int64_t low = first;
  std::int64_t high = last;
  if (options.context_pad > 0 || options.square) {
    const float middle = static_cast<float>(first) + static_cast<float>(last - first + 1) / 2;
    const float reach = half * (size / static_cast<float>(options.size - 2 * options.context_pad));
    low = round(middle - reach);
    high = round(middle + reach);
  }
  const std::int64_t before = std::max<std::int64_t>(0, -low);
  const std::int64_t after = std::max<std::int64_t>(0, high - image_size + 1);
  const std::int64_t length = high - low + 1 - before - after;
  const auto scaled = [&](std::int64_t pixels) {
    return round(static_cast<float>(pixels) * (size / static_cast<float>(high - low + 1)));
  };
  const std::int64_t to = std::min<std::int64_t>(scaled(reversed ? after : before), options.size - 1);
  return {.from = static_cast<int>(low + before),
          .length = static_cast<int>(length),
          .to = static_cast<int>(to),
          .new_length = static_cast<int>(std::clamp<std::int64_t>(scaled(length), 1, options.size - to))};
}

}  // namespace

WindowSource::WindowSource(std::vector<ListedImage> images, int channels, Pools pools, Options options)
    : images_(std::move(images)), channels_(channels), pools_(std::move(pools)), options_(std::move(options)) {}

RawBatch WindowSource::Read(std::int64_t first, std::int64_t count) {
  return {item_shapes(), [this, first, count](std::int64_t index, std::span<float* const> tops) {
            const bool foreground = index >= count - pools_.foreground_count;
            const std::vector<ListedWindow>& pool = foreground ? pools_.foreground : pools_.background;
            RandomStream random(options_.seed, first + index);
            const ListedWindow& window = pool[random.Below(std::ssize(pool))];
            try {
              Warp(window, options_.mirror && random.Below(2) == 1, tops[0]);
            } catch (const Error& error) {
              const int line = error.file().empty() ? window.line : images_[window.image].line;
              throw Error(Origin(options_.list.string(), line), error.what());
            }
            *tops[1] = foreground ? static_cast<float>(window.label) : 0;
          }};
}

// Unlike other data layers, this one subtracts the mean after mirroring. What lies beyond the image is 0.
void WindowSource::Warp(const ListedWindow& window, bool mirrored, float* out) const {
  thread_local Image image;
  thread_local Image warped;
  const std::string& name = images_[window.image].name;
  ReadImage(FindListedFile(options_.root_folder, name, options_.list), channels_ == 1 ? Colour::kGrey : Colour::kBgr,
            image);
  if (std::max(window.x1, 0) > std::min(window.x2, image.width - 1) ||
      std::max(window.y1, 0) > std::min(window.y2, image.height - 1)) {
    throw Error(Text("the window ", window.x1, ' ', window.y1, ' ', window.x2, ' ', window.y2, " holds no pixel of ",
                     name, ", which is ", image.width, " wide and ", image.height,
                     " high; give x1 y1 x2 y2 within it"));
  }
  float half_height = static_cast<float>(window.y2 - window.y1 + 1) / 2;
  float half_width = static_cast<float>(window.x2 - window.x1 + 1) / 2;
  if (options_.square) half_height = half_width = std::max(half_height, half_width);
  const Span rows = Project(window.y1, window.y2, half_height, image.height, false, options_);
  const Span columns = Project(window.x1, window.x2, half_width, image.width, mirrored, options_);
  Resize(image, {rows.from, columns.from, rows.length, columns.length}, {rows.new_length, columns.new_length}, warped);

  const std::int64_t size = options_.size;
  const Mean& mean = options_.mean;
  const int mean_top = (mean.height - options_.size) / 2 + rows.to;
  const int mean_left = (mean.width - options_.size) / 2 + columns.to;
  std::fill_n(out, channels_ * size * size, 0.0F);
  for (int c = 0; c < channels_; ++c) {
    for (int y = 0; y < warped.height; ++y) {
      float* row = out + (c * size + rows.to + y) * size + columns.to;
      for (int x = 0; x < warped.width; ++x) {
        const float value = warped.row(y)[(mirrored ? warped.width - 1 - x : x) * channels_ + c];
        row[x] = (value - mean.At(c, mean_top + y, mean_left + x)) * (options_.scale / mean.DeviationOf(c));
      }
    }
  }
}

}  // namespace framework
