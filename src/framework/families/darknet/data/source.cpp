#include "framework/families/darknet/data/source.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "framework/families/darknet/data/clips.hpp"
#include "framework/kit/launch.hpp"

namespace framework::darknet {
namespace {

int DrawMosaicCut(int size, RandomStream& random) {
  return static_cast<int>(std::lround(static_cast<float>(size) * std::lerp(0.2F, 0.8F, random.Uniform())));
}

}  // namespace

Source::Source(std::vector<LabelledImage> images, caffe::DarknetDataParameter fields, std::uint64_t seed, int ranks)
    : images_(std::move(images)),
      fields_(std::move(fields)),
      seed_(seed),
      ranks_(ranks),
      cache_(images_.size()),
      cache_room_(std::size_t{fields_.cache_megabytes()} << 20) {}

RawBatch Source::Read(std::int64_t first, std::int64_t /*count*/) {
  constexpr auto kWord = std::int64_t{sizeof(float)};
  const ImageForm form = FormIn(IterationOf(first));
  const std::int64_t words = CeilDiv(std::int64_t{sizeof(Tiling)} + form.count(), kWord);
  const auto unpack = [form, words](Device device, const void* items, std::int64_t count, float* top) {
    Launch(
        device, Indices{count * form.height * form.width, 16},
        Recolour{static_cast<const std::uint8_t*>(items), words * kWord, form.channels, form.height, form.width, top});
  };
  return {ShapesOf(form),
          [this, first, form](std::int64_t index, std::span<float* const> tops) { Write(first + index, form, tops); },
          Packing{words, unpack}};
}

Source::ClipFrame Source::ClipFrameOf(std::int64_t position) const {
  if (!fields_.track()) return {position, 0, 0};
  const int passes = static_cast<int>(fields_.subdivisions());
  const std::int64_t rows = fields_.batch_size();
  const std::int64_t row =
      position % (rows * passes) % (rows * PassesPerClip(fields_.clips(), passes, IterationOf(position)));
  const std::int64_t streams = rows / fields_.time_steps();
  return {position - row, row % streams, row / streams};
}

// Starting with the largest size shows at once whether memory suffices, and nothing has to grow later.
ImageForm Source::FormIn(std::int64_t iteration) const {
  constexpr std::int64_t kIterationsPerSize = 10;
  constexpr std::int64_t kLastIterations = 100;
  const ImageForm base{static_cast<int>(fields_.channels()), static_cast<int>(fields_.height()),
                       static_cast<int>(fields_.width())};
  if (fields_.random() == 1) return base;
  RandomStream random(DeriveSeed(seed_, "size"), iteration / kIterationsPerSize);
  const bool is_late = fields_.max_batches() > 0 && iteration >= fields_.max_batches() - kLastIterations;
  const float factor =
      iteration < kIterationsPerSize || is_late ? fields_.random() : DrawFactor(fields_.random(), random);
  const auto scaled = [&, step = static_cast<float>(fields_.resize_step())](int side) {
    return static_cast<int>(step * std::round(factor * static_cast<float>(side) / step + 1));
  };
  const ImageForm form{base.channels, scaled(base.height), scaled(base.width)};
  return factor < 1 && (form.height > base.height || form.width > base.width) ? base : form;
}

void Source::Write(std::int64_t position, const ImageForm& form, std::span<float* const> tops) {
  const ClipFrame place = ClipFrameOf(position);
  RandomStream for_clip(DeriveSeed(seed_, "clip"), place.clip);
  RandomStream for_stream(DeriveSeed(seed_, "stream"), place.clip + place.stream);
  RandomStream for_item(DeriveSeed(seed_, "item"), position);

  Tiling tiling{.cut_x = form.width, .cut_y = form.height, .colours = {}};
  if (fields_.mosaic() && for_clip.Below(2) == 1) {
    tiling.cut_x = DrawMosaicCut(form.width, for_clip);
    tiling.cut_y = DrawMosaicCut(form.height, for_clip);
  }
  const std::int64_t step = 1 + for_clip.Below(fields_.augment_speed());
  auto* item = reinterpret_cast<std::uint8_t*>(tops[0]);
  Canvas canvas(form, item + sizeof(Tiling));
  for (int i = 0; i < 4; ++i) {
    const bool is_low = i >= 2;
    const bool is_right = i % 2 == 1;
    const Region tile{.top = is_low ? tiling.cut_y : 0,
                      .left = is_right ? tiling.cut_x : 0,
                      .height = is_low ? form.height - tiling.cut_y : tiling.cut_y,
                      .width = is_right ? form.width - tiling.cut_x : tiling.cut_x};
    if (tile.height == 0 || tile.width == 0) continue;
    const Augmentation augmentation(fields_, for_clip);
    const std::int64_t entry = (for_stream.Below(num_items()) + place.frame * step) % num_items();
    canvas.Paint(*Decoded(entry), augmentation, tile, fields_.mosaic_bound());
    tiling.colours[i] = augmentation.colours;
  }
  std::memcpy(item, &tiling, sizeof(tiling));
  canvas.WriteLabels(for_item, {tops[1], std::size_t{5} * fields_.max_boxes()});
}

std::shared_ptr<const DecodedImage> Source::Decoded(std::int64_t entry) {
  std::unique_lock lock(cache_mutex_);
  if (cache_[entry]) return cache_[entry];
  lock.unlock();
  auto decoded =
      std::make_shared<const DecodedImage>(images_[entry], fields_.channels() == 1 ? Colour::kGrey : Colour::kBgr);
  lock.lock();
  if (const std::size_t bytes = decoded->image.values.capacity(); !cache_[entry] && bytes <= cache_room_) {
    cache_[entry] = decoded;
    cache_room_ -= bytes;
  }
  return decoded;
}

}  // namespace framework::darknet
