#include "framework/families/darknet/data/source.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/families/darknet/data/clips.hpp"

namespace framework::darknet {
namespace {

int DrawMosaicCut(int size, RandomStream& random) {
  return static_cast<int>(std::lround(static_cast<float>(size) * std::lerp(0.2F, 0.8F, random.Uniform())));
}

}  // namespace

Source::Source(std::vector<LabelledImage> images, caffe::DarknetDataParameter fields, std::uint64_t seed, int ranks)
    : images_(std::move(images), static_cast<int>(fields.channels()), fields.cache_megabytes()),
      fields_(std::move(fields)),
      seed_(seed),
      ranks_(ranks) {}

RawBatch Source::Read(std::int64_t first, std::int64_t /*count*/) {
  const ImageForm form = FormIn(IterationOf(first));
  return {ShapesOf(form),
          [this, first, form](std::int64_t index, std::span<float* const> tops) { Write(first + index, form, tops); },
          Canvas::PackingOf(form)};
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

  Canvas canvas(form, tops[0]);
  Compose(place.frame, form, for_clip, for_stream, canvas);
  Degrade(for_clip, for_item, canvas);
  if (fields_.mixup() && for_clip.Below(2) == 1) {
    Canvas other(form);
    Compose(place.frame, form, for_clip, for_stream, other);
    Degrade(for_clip, for_item, other);
    canvas.MixWith(other);
  }
  if (fields_.has_save_prefix()) canvas.Save(Text(fields_.save_prefix(), '_', position, ".jpg"));
  canvas.WriteLabels(for_item, {tops[1], std::size_t{5} * fields_.max_boxes()});
}

void Source::Compose(std::int64_t frame, const ImageForm& form, RandomStream& for_clip, RandomStream& for_stream,
                     Canvas& canvas) {
  Tiling tiling{.cut_x = form.width, .cut_y = form.height, .colours = {}};
  if (fields_.mosaic() && for_clip.Below(2) == 1) {
    tiling.cut_x = DrawMosaicCut(form.width, for_clip);
    tiling.cut_y = DrawMosaicCut(form.height, for_clip);
  }
  const std::int64_t step = 1 + for_clip.Below(fields_.augment_speed());
  for (int i = 0; i < 4; ++i) {
    const bool is_low = i >= 2;
    const bool is_right = i % 2 == 1;
    const Region tile{.top = is_low ? tiling.cut_y : 0,
                      .left = is_right ? tiling.cut_x : 0,
                      .height = is_low ? form.height - tiling.cut_y : tiling.cut_y,
                      .width = is_right ? form.width - tiling.cut_x : tiling.cut_x};
    if (tile.height == 0 || tile.width == 0) continue;
    const Augmentation augmentation(fields_, for_clip);
    const std::int64_t entry = (for_stream.Below(num_items()) + frame * step) % num_items();
    canvas.Paint(*images_.At(entry), augmentation, tile, fields_.mosaic_bound());
    tiling.colours[i] = augmentation.colours;
  }
  canvas.SetTiling(tiling);
}

void Source::Degrade(RandomStream& for_clip, RandomStream& for_item, Canvas& canvas) const {
  constexpr int kBackgroundKernel = 17;
  constexpr std::uint32_t kLargestDeviation = 127;
  const std::int64_t blur = fields_.blur() > 0 ? for_clip.Below(3) : 0;
  if (blur == 2 && fields_.blur() > 1) {
    canvas.Blur(static_cast<int>(std::min(static_cast<float>(fields_.blur()), canvas.ShortestSideOfBoxes() / 8)),
                /*spares_boxes=*/false);
  } else if (blur > 0) {
    canvas.Blur(kBackgroundKernel, /*spares_boxes=*/true);
  }
  if (fields_.gaussian_noise() > 0 && for_clip.Below(2) == 1) {
    canvas.AddNoise(static_cast<float>(std::min(fields_.gaussian_noise(), kLargestDeviation)), for_item);
  }
}

}  // namespace framework::darknet
