// MultiLabelImageData serves the images of a list, with their reference frames, and optionally their candidate boxes
// and further numbers. docs/situation.md gives the shapes of its tops.
#include <glog/logging.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/data/image_list_source.hpp"
#include "framework/families/situation/label_list.hpp"
#include "framework/families/situation/layers/frames.hpp"
#include "framework/io/files.hpp"
#include "framework/kit/random.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework::situation {
namespace {

constexpr std::string_view kMessage = "multilabel_image_data_param";
constexpr std::int64_t kBoxFields = 5;  // image, x1, y1, x2, y2.

// Writes an item's part of the tops after the first. Several threads use it at once.
class Annotations {
 public:
  using Item = ImageListSource::Item;

  Annotations(const Layer& layer, std::filesystem::path list, std::vector<float> numbers)
      : fields_(layer.param().multilabel_image_data_param()),
        list_(std::move(list)),
        box_folder_(ResolvePath(fields_.bounding_box_folder(), layer.origin().file())),
        numbers_(std::move(numbers)),
        dropout_key_(DeriveSeed(layer.seed(), "label dropout")) {}

  std::vector<Shape> shapes() const {
    std::vector<Shape> shapes = {{1, 1, labels()}};
    if (boxes() > 0) shapes.push_back({boxes(), kBoxFields});
    if (fields_.appended() > 0) shapes.push_back({1, 1, fields_.appended()});
    return shapes;
  }

  void Write(const Item& item, std::span<float* const> tops) {
    const float* row = numbers_.data() + item.entry * (labels() + fields_.appended());
    std::copy_n(row, labels(), tops[0]);
    if (fields_.label_dropout() > 0) DropLabels(item.position, tops[0]);
    if (boxes() > 0) WriteBoxes(item, tops[1]);
    if (fields_.appended() > 0) std::copy_n(row + labels(), fields_.appended(), tops.back());
  }

  std::filesystem::path BoxFileOf(const ListedImage& image) const {
    return FindListedFile(box_folder_, std::filesystem::path(image.name).replace_extension(".bb"), list_);
  }

 private:
  std::int64_t labels() const { return std::int64_t{fields_.references()} * fields_.max_labels(); }
  std::int64_t boxes() const { return fields_.n_bounding_boxes(); }

  void DropLabels(std::int64_t position, float* frames) const {
    RandomStream random(dropout_key_, position);
    for (std::int64_t slot = fields_.ignore_zero() ? 1 : 0; slot < fields_.max_labels(); ++slot) {
      if (random.Uniform() >= fields_.label_dropout()) continue;
      for (std::int64_t i = slot; i < labels(); i += fields_.max_labels()) frames[i] = kUnknownValue;
    }
  }

  // Resizes and crops a box with its image. The far edges lie one past the last pixel.
  static PixelBox Followed(const PixelBox& box, const Item& item) {
    const float across = static_cast<float>(item.resized.width) / static_cast<float>(item.stored.width);
    const float down = static_cast<float>(item.resized.height) / static_cast<float>(item.stored.height);
    const auto left = static_cast<float>(item.placement.left);
    const auto top = static_cast<float>(item.placement.top);
    return {box.x1 * across - left, box.y1 * down - top, (box.x2 + 1) * across - 1 - left,
            (box.y2 + 1) * down - 1 - top};
  }

  void WriteBoxes(const Item& item, float* out) {
    const std::filesystem::path file = BoxFileOf(item.image);
    std::error_code unreachable;  // If the file cannot be examined, reading it will report why.
    const bool absent = !std::filesystem::exists(file, unreachable) && !unreachable;
    std::vector<PixelBox> found = absent ? std::vector<PixelBox>{} : ReadBoxFile(file, boxes());
    if (std::ssize(found) < boxes() && !warned_.test_and_set()) {
      LOG(WARNING) << file.string() << (absent ? " does not exist" : " has too few boxes")
                   << "; the whole image stands in for each missing box, here and from now on";
    }
    for (PixelBox& box : found) box = fields_.boxes_follow_image() ? Followed(box, item) : box;
    const auto right = static_cast<float>(item.form.width - 1);
    found.resize(boxes(), {0, 0, right, static_cast<float>(item.form.height - 1)});
    for (PixelBox box : found) {
      if (item.placement.mirrored) box = {right - box.x2, box.y1, right - box.x1, box.y2};
      out = std::ranges::copy(std::array{static_cast<float>(item.index), box.x1, box.y1, box.x2, box.y2}, out).out;
    }
  }

  caffe::MultiLabelImageDataParameter fields_;
  std::filesystem::path list_;
  std::string box_folder_;
  std::vector<float> numbers_;
  std::uint64_t dropout_key_;
  std::atomic_flag warned_;
};

class MultiLabelImageDataLayer final : public PrefetchingLayer {
  Feed Open() override {
    const std::int64_t batch_size = BatchSizeField(*this, kMessage, fields().batch_size());
    CheckFields();
    ImageListSource::Options options{
        .list = SourceField(*this, kMessage, fields().source(), "a text file that lists the images and their labels"),
        .root_folder = ResolvePath(fields().root_folder(), origin().file()),
        .colour = fields().is_color() ? Colour::kBgr : Colour::kGrey,
        .height = static_cast<int>(fields().new_height()),
        .width = static_cast<int>(fields().new_width()),
        .order = {.shuffle = fields().shuffle(), .rand_skip = fields().rand_skip(), .seed = seed()}};

    LabelList list =
        ReadLabelList(options.list, Count({fields().references(), fields().max_labels()}) + fields().appended());
    LOG(INFO) << "Found " << list.images.size() << " images in " << options.list.string();
    const auto annotations = std::make_shared<Annotations>(*this, options.list, std::move(list.numbers));
    const auto has_box_file = [&](const ListedImage& image) {
      std::error_code ignored;
      return std::filesystem::exists(annotations->BoxFileOf(image), ignored);
    };
    // With one box, the whole image is a model of its own, and the published one. Several copies of it are a mistake.
    if (fields().n_bounding_boxes() > 1 && std::ranges::none_of(list.images, has_box_file)) {
      FailField(Text(kMessage, ".bounding_box_folder"), " \"", fields().bounding_box_folder(),
                "\" has no image's boxes, such as ", annotations->BoxFileOf(list.images.front()), "; check the path");
    }
    ImageListSource::Labels labels{annotations->shapes(), std::bind_front(&Annotations::Write, annotations)};
    return {std::make_unique<ImageListSource>(std::move(list.images), std::move(options), TransformOf(*this, use()),
                                              std::move(labels)),
            batch_size};
  }

  void CheckFields() const {
    if (has_boxes()) RefuseTransformFields(*this, {"random_resized_crop"});
    CheckNewSizeFields(*this, kMessage, fields().new_height(), fields().new_width());
    // The fork's schema has these fields, and defines them to have no effect.
    for (const char* name : {"scale", "mean_file", "crop_size", "mirror"}) {
      LOG_IF(WARNING, fields().GetReflection()->HasField(fields(), fields().GetDescriptor()->FindFieldByName(name)))
          << "Layer \"" << this->name() << "\" has " << name
          << " outside transform_param, where it has no effect, as in "
          << "the fork; move it there";
    }
    if (fields().references() == 0) FailField(Text(kMessage, ".references"), " is 0; use 1 or more");
    if (fields().max_labels() == 0) FailField(Text(kMessage, ".max_labels"), " is 0; use 1 or more");
    if (!(fields().label_dropout() >= 0 && fields().label_dropout() <= 1)) {
      FailField(Text(kMessage, ".label_dropout"), " is ", fields().label_dropout(), "; use 0 to 1");
    }
    if (fields().boxes_follow_image()) RefuseTransformFields(*this, {"resize_param"});
    const bool appends = fields().appended() > 0;
    if (const int tops = 2 + (has_boxes() ? 1 : 0) + (appends ? 1 : 0); param().top_size() != tops) {
      Fail("it has ", Plural(param().top_size(), "top"), ", but takes ", tops, ": the images, the labels",
           has_boxes() ? ", the boxes (unless n_bounding_boxes is 0)" : "", appends ? ", the appended numbers" : "");
    }
  }

  // Each box is a row of its own.
  Shape ShapeOfTop(std::size_t top, Shape batch) const override {
    return top == 2 && has_boxes() ? Shape{batch[0] * batch[1], 1, 1, kBoxFields} : batch;
  }

  const caffe::MultiLabelImageDataParameter& fields() const { return param().multilabel_image_data_param(); }
  bool has_boxes() const { return fields().n_bounding_boxes() > 0; }
};
REGISTER_LAYER("MultiLabelImageData", MultiLabelImageDataLayer);

}  // namespace
}  // namespace framework::situation
