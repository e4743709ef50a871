// DarknetClassifierData serves a classifier's images from a Darknet list, drawn at random and augmented as Darknet does
// it. Its tops are the images (N, C, H, W) and their targets (N, classes).
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "framework/families/darknet/data/augmentation.hpp"
#include "framework/families/darknet/data/class_list.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework::darknet {
namespace {

using Fields = caffe::DarknetClassifierDataParameter;

class ClassSource final : public ItemSource {
 public:
  ClassSource(ClassList list, Fields fields, std::uint64_t seed)
      : form_{static_cast<int>(fields.channels()), static_cast<int>(fields.height()), static_cast<int>(fields.width())},
        classes_(list.classes),
        labels_(std::move(list.labels)),
        images_(std::move(list.images), form_.channels, fields.cache_megabytes()),
        fields_(std::move(fields)),
        seed_(seed) {}

  std::int64_t num_items() const override { return images_.size(); }
  std::vector<Shape> item_shapes() const override { return {form_.shape(), {classes_}}; }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }

  RawBatch Read(std::int64_t first, std::int64_t /*count*/) override {
    return {item_shapes(),
            [this, first](std::int64_t index, std::span<float* const> tops) { Write(first + index, tops); },
            Canvas::PackingOf(form_)};
  }

 private:
  void Write(std::int64_t position, std::span<float* const> tops) {
    RandomStream random(seed_, position);
    const std::span targets(tops[1], classes_);
    std::ranges::fill(targets, 0.F);
    Canvas canvas(form_, tops[0]);
    const int label = PaintRandomImage(random, canvas);
    targets[label] = 1;
    const auto add_image = [&](float share, const auto& join) {
      Canvas other(form_);
      targets[label] -= share;
      targets[PaintRandomImage(random, other)] += share;
      join(other);
    };
    if ((fields_.mixup() || fields_.cutmix() || fields_.mosaic()) && random.Below(2) == 1) {
      if (fields_.mixup()) add_image(0.5F, [&](Canvas& other) { canvas.MixWith(other); });
      for (const Region& region : fields_.mixup() ? std::vector<Region>() : DrawPastedRegions(random)) {
        add_image(static_cast<float>(region.height * region.width) / static_cast<float>(form_.height * form_.width),
                  [&](Canvas& other) { canvas.Paste(other, region); });
      }
    }
    constexpr int kDefaultKernel = 15;
    if (fields_.blur() > 0 && random.Below(4) == 0)
      canvas.Blur(fields_.blur() == 1 ? kDefaultKernel : static_cast<int>(fields_.blur()), /*spares_boxes=*/false);
    if (fields_.has_save_prefix()) canvas.Save(Text(fields_.save_prefix(), '_', position, ".jpg"));
    const float eps = fields_.label_smooth_eps();
    for (float& target : targets)
      target = std::lerp(eps / static_cast<float>(std::max(classes_ - 1, 1)), 1 - eps, target);
  }

  // Returns the rectangle of CutMix, or three of the quadrants of a mosaic.
  std::vector<Region> DrawPastedRegions(RandomStream& random) const {
    const bool is_mosaic = fields_.mosaic() && (!fields_.cutmix() || random.Below(2) == 1);
    const auto part = [&](int side) {
      return static_cast<int>(static_cast<float>(side) * std::lerp(is_mosaic ? 0.2F : 0.3F, 0.8F, random.Uniform()));
    };
    const int rows = part(form_.height);
    const int columns = part(form_.width);
    const int other_rows = form_.height - rows;
    const int other_columns = form_.width - columns;
    if (is_mosaic)
      return {{0, columns, rows, other_columns},
              {rows, 0, other_rows, columns},
              {rows, columns, other_rows, other_columns}};
    return {{static_cast<int>(random.Below(other_rows + 1)), static_cast<int>(random.Below(other_columns + 1)), rows,
             columns}};
  }

  // Returns the image's class.
  int PaintRandomImage(RandomStream& random, Canvas& canvas) {
    const std::int64_t index = random.Below(num_items());
    const std::shared_ptr<const DecodedImage> decoded = images_.At(index);
    canvas.PaintWarped(decoded->image, DrawMapping(decoded->image, random));
    canvas.SetTiling({form_.width, form_.height, {DrawColourChange(fields_, random)}});
    return labels_[index];
  }

  // Returns the map from the input's pixels to a scaled, displaced and turned square of the image.
  std::array<float, 6> DrawMapping(const Image& image, RandomStream& random) const {
    const auto either_way = [&](float limit) { return std::max(limit, 0.F) * (2 * random.Uniform() - 1); };
    const auto height = static_cast<float>(image.height);
    const auto width = static_cast<float>(image.width);
    const auto side = static_cast<float>(std::max(form_.height, form_.width));
    const auto [least, most] = std::minmax({fields_.min_crop(), fields_.max_crop()});
    const float aspect = DrawFactor(fields_.aspect(), random);
    const float scale = static_cast<float>(least + random.Below(most - least + 1)) / std::min(height, width * aspect);
    const float turn = either_way(fields_.angle()) * std::numbers::pi_v<float> / 180;
    const float mirror = fields_.flip() && random.Below(2) == 1 ? -1 : 1;
    // Before the turn, pixel (x, y) lies at (x_step x + left, y_step y + top) from the image's centre.
    const float x_step = mirror * side / static_cast<float>(form_.width) * aspect / scale;
    const float y_step = side / static_cast<float>(form_.height) / scale;
    const float left =
        either_way((width - side * aspect / scale) / 2) - x_step * static_cast<float>(form_.width - 1) / 2;
    const float top = either_way((height - side / scale) / 2) - y_step * static_cast<float>(form_.height - 1) / 2;
    const float cosine = std::cos(turn);
    const float sine = std::sin(turn);
    return {cosine * x_step, -sine * y_step,  cosine * left - sine * top + (width - 1) / 2,
            sine * x_step,   cosine * y_step, sine * left + cosine * top + (height - 1) / 2};
  }

  ImageForm form_;
  int classes_;
  std::vector<int> labels_;
  DecodedImages images_;
  Fields fields_;
  std::uint64_t seed_;
};

class DarknetClassifierDataLayer final : public PrefetchingLayer {
  static constexpr char kMessage[] = "darknet_classifier_data_param";

  Arity arity() const override { return Arity::Exactly(0, 2); }

  Feed Open() override {
    const Fields& p = param().darknet_classifier_data_param();
    const std::int64_t batch_size = BatchSizeField(*this, kMessage, p.batch_size());
    CheckFields(p);
    const std::filesystem::path source = SourceField(*this, kMessage, p.source(), "a text file that lists the images");
    if (p.labels().empty()) FailField(Text(kMessage, ".labels"), " is missing; name a file with a line for each class");
    ClassList list = ReadClassList({source}, ResolvePath(p.labels(), origin().file()));
    LOG(INFO) << "Found " << list.images.size() << " images in " << source.string();
    return {std::make_unique<ClassSource>(std::move(list), p, seed()), batch_size};
  }

  void CheckFields(const Fields& p) const {
    const auto check = [this](const char* name, double value, double least, double most) {
      if (!(value >= least && value <= most))
        FailField(Text(kMessage, '.', name), " is ", value, "; use ", least, " to ", most);
    };
    constexpr double kLargest = 1 << 14;
    check("height", p.height(), 1, kLargest);
    check("width", p.width(), 1, kLargest);
    check("min_crop", p.min_crop(), 1, 2 * kLargest);
    check("max_crop", p.max_crop(), 1, 2 * kLargest);
    check("aspect", p.aspect(), 1, 100);
    check("angle", p.angle(), 0, 360);
    check("hue", p.hue(), 0, kLargest);
    check("saturation", p.saturation(), 1, kLargest);
    check("exposure", p.exposure(), 1, kLargest);
    check("label_smooth_eps", p.label_smooth_eps(), 0, 1);
    check("blur", p.blur(), 0, kLargest);
    if (p.channels() != 1 && p.channels() != 3)
      FailField(Text(kMessage, ".channels"), " is ", p.channels(), "; use 1 or 3");
    if (p.mixup() && (p.cutmix() || p.mosaic()))
      FailField(Text(kMessage, ".mixup"), " goes with neither cutmix nor mosaic");
  }
};
REGISTER_LAYER("DarknetClassifierData", DarknetClassifierDataLayer);

}  // namespace
}  // namespace framework::darknet
