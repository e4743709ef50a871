// ImageData serves batches of images (N, C, H, W), and optionally their labels (N), from a text file that lists a path
// and a label on each line.
#include <glog/logging.h>

#include <utility>

#include "framework/data/image_list_source.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/pairing.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework {
namespace {

class ImageDataLayer final : public PrefetchingLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 2}; }

  Feed Open() override {
    constexpr std::string_view kMessage = "image_data_param";
    const caffe::ImageDataParameter& settings = param().image_data_param();
    const std::int64_t batch_size = BatchSizeField(*this, kMessage, settings.batch_size());
    CheckNewSizeFields(*this, kMessage, settings.new_height(), settings.new_width());
    RefuseMisplacedTransformFields(*this, settings);
    ImageListSource::Options options{
        .list = SourceField(*this, kMessage, settings.source(), "a text file that lists the images"),
        .root_folder = ResolvePath(settings.root_folder(), origin().file()),
        .colour = ColourToRead(),
        .interpolation = HoldsMasks(use()) ? Interpolation::kNearest : Interpolation::kLinear,
        .height = static_cast<int>(settings.new_height()),
        .width = static_cast<int>(settings.new_width()),
        .order = {.shuffle = settings.shuffle(), .rand_skip = settings.rand_skip(), .seed = seed()}};

    std::vector<ListedImage> images = ReadImageList(options.list);
    if (!images.front().label && use().tops.size() > 1 && use().tops[1].is_target) {
      throw Error(Origin(options.list.string()),
                  "has no labels, but the net trains or scores by them; end each line in a space and a number");
    }
    Transform transform = TransformOf(*this, use());
    FollowPartner(*this, use(), transform);
    LOG(INFO) << "Found " << images.size() << " images in " << options.list.string();
    ImageListSource::Labels labels{.shapes = {Shape{}},
                                   .write = [](const ImageListSource::Item& item, std::span<float* const> tops) {
                                     *tops[0] = static_cast<float>(item.image.label.value_or(0));
                                   }};
    return {std::make_unique<ImageListSource>(std::move(images), std::move(options), std::move(transform),
                                              std::move(labels)),
            batch_size};
  }

  // A mask has one channel, unless other layers work on it first and may expect three.
  Colour ColourToRead() const {
    const bool is_colour = param().image_data_param().is_color();
    if (DecodesClasses(*this, use()) && (use().tops[0].is_direct || !is_colour)) return Colour::kClasses;
    if (is_colour ? param().transform_param().force_gray() : param().transform_param().force_color()) {
      FailField("image_data_param.is_color",
                " decides on the channels, and contradicts transform_param; make them agree");
    }
    return is_colour ? Colour::kBgr : Colour::kGrey;
  }
};

REGISTER_LAYER("ImageData", ImageDataLayer);

}  // namespace
}  // namespace framework
