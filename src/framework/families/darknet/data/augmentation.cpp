#include "framework/families/darknet/data/augmentation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "framework/families/detection/report.hpp"
#include "framework/io/image/borders.hpp"
#include "framework/io/image/opencv.hpp"
#include "framework/io/image/resize.hpp"
#include "framework/kit/launch.hpp"

namespace framework::darknet {
namespace {

float Between(float low, float high, RandomStream& random) { return std::lerp(low, high, random.Uniform()); }

detection::Box BoxOf(const Region& region) {
  const auto left = static_cast<float>(region.left);
  const auto top = static_cast<float>(region.top);
  return {left, top, left + static_cast<float>(region.width), top + static_cast<float>(region.height)};
}

// Returns the augmentation's window in whole pixels. It is never empty.
Region WindowOn(const Image& image, const Augmentation& augmentation, const ImageForm& input) {
  const detection::Box whole = BoxOf(image.whole());
  detection::Box box = detection::Scaled(augmentation.window, whole.x2, whole.y2);
  if (augmentation.letter_box) {
    const float aspect = static_cast<float>(input.width) / static_cast<float>(input.height);
    const float across = std::max(whole.y2 * aspect - whole.x2, 0.F) / 2;
    const float down = std::max(whole.x2 / aspect - whole.y2, 0.F) / 2;
    box = {box.x1 - across, box.y1 - down, box.x2 + across, box.y2 + down};
  }
  const auto pixels = [](float length) { return static_cast<int>(std::lround(length)); };
  return {pixels(box.y1), pixels(box.x1), std::max(pixels(box.height()), 1), std::max(pixels(box.width()), 1)};
}

// Returns where the part that a tile shows starts, along an axis of `size` pixels. The image covers the pixels from
// `first` to `end`, and the rest is fill.
int StartOfPart(int tile_start, int tile_size, int size, float first, float end) {
  const float start = tile_start == 0 ? end - static_cast<float>(tile_size) : first;
  return static_cast<int>(std::clamp(start, 0.F, static_cast<float>(size - tile_size)));
}

cv::Mat MatOf(const ImageForm& form, std::uint8_t* pixels) {
  return {form.height, form.width, CV_8UC(form.channels), pixels};
}

}  // namespace

float DrawFactor(float largest, RandomStream& random) {
  const float factor = Between(1, largest, random);
  return random.Below(2) == 0 ? factor : 1 / factor;
}

DecodedImage::DecodedImage(const LabelledImage& labelled, Colour colour) : boxes(labelled.boxes) {
  labelled.Read(colour, image);
  RunOpenCv([&] { std::copy_n(cv::mean(AsMat(image)).val, mean.size(), mean.begin()); });
}

Augmentation::Augmentation(const caffe::DarknetDataParameter& fields, RandomStream& random)
    : letter_box(fields.letter_box()), mirrored(fields.flip() && random.Below(2) == 1) {
  const auto jitter = [&] { return Between(-fields.jitter(), fields.jitter(), random); };
  const auto zoom = [&] { return Between((1 - fields.resize()) / 2, (1 - 1 / fields.resize()) / 2, random); };
  const float near = zoom();
  const float far = zoom();
  window = {near + jitter(), near + jitter(), 1 - far - jitter(), 1 - far - jitter()};
  colours = DrawColourChange(fields, random);
}

std::shared_ptr<const DecodedImage> DecodedImages::At(std::int64_t index) {
  std::unique_lock lock(mutex_);
  if (cache_[index]) return cache_[index];
  lock.unlock();
  auto decoded = std::make_shared<const DecodedImage>(images_[index], colour_);
  lock.lock();
  if (const std::size_t bytes = decoded->image.values.capacity(); !cache_[index] && bytes <= room_) {
    cache_[index] = decoded;
    room_ -= bytes;
  }
  return decoded;
}

Packing Canvas::PackingOf(const ImageForm& form) {
  constexpr auto kWord = std::int64_t{sizeof(float)};
  const std::int64_t words = CeilDiv(std::int64_t{sizeof(Tiling)} + form.count(), kWord);
  return {words, [form, words](Device device, const void* items, std::int64_t count, float* top) {
            Launch(device, Indices{count * form.height * form.width, 16},
                   Recolour{static_cast<const std::uint8_t*>(items), words * kWord, form.channels, form.height,
                            form.width, top});
          }};
}

Canvas::Canvas(ImageForm form, void* item)
    : form_(form), item_(static_cast<std::uint8_t*>(item)), pixels_(item_ + sizeof(Tiling)) {}

Canvas::Canvas(ImageForm form)
    : form_(form), own_item_(sizeof(Tiling) + form.count()), item_(own_item_.data()), pixels_(item_ + sizeof(Tiling)) {}

void Canvas::Paint(const DecodedImage& decoded, const Augmentation& augmentation, const Region& tile, bool bound) {
  thread_local Image cropped;
  thread_local Image resized;
  const Region window = WindowOn(decoded.image, augmentation, form_);
  CropWithFill(decoded.image, window, decoded.mean, cropped);
  Resize(cropped, cropped.whole(), {form_.height, form_.width}, resized);

  // `place` maps a box from fractions of the image to pixels of the resized and mirrored window.
  const detection::Box whole = BoxOf(decoded.image.whole());
  const detection::Box canvas = BoxOf(resized.whole());
  const auto place = [&](const detection::Box& box) {
    const detection::Box seen =
        detection::Clamped(detection::RelativeTo(detection::Scaled(box, whole.x2, whole.y2), BoxOf(window)));
    return detection::Scaled(augmentation.mirrored ? detection::Box{1 - seen.x2, seen.y1, 1 - seen.x1, seen.y2} : seen,
                             canvas.x2, canvas.y2);
  };
  const detection::Box content = place(detection::kWholeImage);
  const int left = StartOfPart(tile.left, tile.width, form_.width, content.x1, content.x2);
  const int top = StartOfPart(tile.top, tile.height, form_.height, content.y1, content.y2);

  RunOpenCv([&] {
    // Only the part that the tile shows is mirrored, so it is taken from the opposite side.
    const int unmirrored_left = augmentation.mirrored ? form_.width - left - tile.width : left;
    const cv::Mat part = AsMat(resized)(cv::Rect(unmirrored_left, top, tile.width, tile.height));
    const cv::Mat out = MatOf(form_, pixels_)(AsRect(tile));
    augmentation.mirrored ? cv::flip(part, out, kFlipLeftRight) : part.copyTo(out);
  });

  const auto dx = static_cast<float>(tile.left - left);
  const auto dy = static_cast<float>(tile.top - top);
  for (const LabelledBox& labelled : decoded.boxes) {
    const detection::Box placed = place(labelled.box);
    const detection::Box moved{placed.x1 + dx, placed.y1 + dy, placed.x2 + dx, placed.y2 + dy};
    const detection::Box box = detection::Intersection(moved, bound ? BoxOf(tile) : canvas);
    if (box.width() >= 1 && box.height() >= 1) boxes_.push_back({labelled.label, box});
  }
}

void Canvas::PaintWarped(const Image& image, const std::array<float, 6>& to_image) {
  RunOpenCv([&] {
    const cv::Mat out = MatOf(form_, pixels_);
    cv::warpAffine(AsMat(image), out, cv::Matx23f(to_image.data()), out.size(),
                   cv::INTER_LINEAR + cv::WARP_INVERSE_MAP);
  });
}

void Canvas::ApplyColours() {
  if (std::exchange(has_applied_colours_, true)) return;
  const std::int64_t area = std::int64_t{form_.height} * form_.width;
  std::vector<float> planes(form_.count());
  const Recolour recolour{item_, 0, form_.channels, form_.height, form_.width, planes.data()};
  for (std::int64_t i = 0; i < area; ++i) {
    recolour(i);
    for (int c = 0; c < form_.channels; ++c) {
      pixels_[(i + 1) * form_.channels - 1 - c] = cv::saturate_cast<std::uint8_t>(255 * planes[c * area + i]);
    }
  }
  SetTiling({});
}

void Canvas::Blur(int kernel_size, bool spares_boxes) {
  ApplyColours();
  RunOpenCv([&] {
    const cv::Mat out = MatOf(form_, pixels_);
    const cv::Mat sharp = out.clone();
    cv::GaussianBlur(sharp, out, {kernel_size | 1, kernel_size | 1}, 0);
    for (const auto& [label, box] : spares_boxes ? std::span(boxes_) : std::span<LabelledBox>()) {
      const cv::Rect inside(cv::Point(cvRound(box.x1), cvRound(box.y1)), cv::Point(cvRound(box.x2), cvRound(box.y2)));
      sharp(inside).copyTo(out(inside));
    }
  });
}

void Canvas::AddNoise(float deviation, RandomStream& random) {
  ApplyColours();
  RunOpenCv([&] {
    const cv::Mat out = MatOf(form_, pixels_);
    cv::Mat noise(out.size(), out.type());
    cv::RNG(random.Below(std::numeric_limits<std::int64_t>::max()))
        .fill(noise, cv::RNG::NORMAL, cv::Scalar::all(0), cv::Scalar::all(deviation));
    cv::add(out, noise, out);
  });
}

void Canvas::MixWith(Canvas& other) {
  ApplyColours();
  other.ApplyColours();
  RunOpenCv(
      [&] { cv::addWeighted(MatOf(form_, pixels_), 0.5, MatOf(form_, other.pixels_), 0.5, 0, MatOf(form_, pixels_)); });
  boxes_.insert(boxes_.end(), other.boxes_.begin(), other.boxes_.end());
}

void Canvas::Paste(Canvas& other, const Region& region) {
  ApplyColours();
  other.ApplyColours();
  if (region.height == 0 || region.width == 0) return;
  RunOpenCv([&] { MatOf(form_, other.pixels_)(AsRect(region)).copyTo(MatOf(form_, pixels_)(AsRect(region))); });
}

void Canvas::Save(const std::filesystem::path& file) {
  ApplyColours();
  Image image;
  CopyToImage({.form = form_, .values = pixels_}, image);
  ConvertChannels(Colour::kBgr, image);
  std::vector<detection::Detection> drawn;
  drawn.reserve(boxes_.size());
  for (const auto& [label, box] : boxes_) drawn.push_back({.label = label, .score = 1, .box = box});
  detection::DrawDetections(drawn, {}, image);
  WriteImage(file, image);
}

float Canvas::ShortestSideOfBoxes() const {
  float shortest = INFINITY;
  for (const auto& [label, box] : boxes_) shortest = std::min({shortest, box.width(), box.height()});
  return shortest;
}

void Canvas::WriteLabels(RandomStream& random, std::span<float> rows) {
  constexpr std::size_t kColumns = 5;
  std::ranges::fill(rows, 0.F);
  for (std::size_t i = 0; i < std::min(boxes_.size(), rows.size() / kColumns); ++i) {
    std::swap(boxes_[i], boxes_[i + random.Below(static_cast<std::int64_t>(boxes_.size() - i))]);
    const detection::Box box =
        detection::Scaled(boxes_[i].box, 1 / static_cast<float>(form_.width), 1 / static_cast<float>(form_.height));
    std::ranges::copy(
        std::array{box.centre_x(), box.centre_y(), box.width(), box.height(), static_cast<float>(boxes_[i].label)},
        &rows[i * kColumns]);
  }
}

}  // namespace framework::darknet
