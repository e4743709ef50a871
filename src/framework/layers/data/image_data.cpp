// ImageData serves batches of images (N, C, H, W), and optionally their labels (N), from a text file that lists a path
// and a label on each line.
#include <glog/logging.h>

#include <utility>

#include "framework/data/image_list_source.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/data/fields.hpp"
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
    WarnOfIgnoredTransformFields(*this, settings);
    ImageListSource::Options options{
        .list = SourceField(*this, kMessage, settings.source(), "a text file that lists the images"),
        .root_folder = ResolvePath(settings.root_folder(), origin().file()),
        .colour = settings.is_color() ? Colour::kBgr : Colour::kGrey,
        .height = static_cast<int>(settings.new_height()),
        .width = static_cast<int>(settings.new_width()),
        .order = {.shuffle = settings.shuffle(), .rand_skip = settings.rand_skip(), .seed = seed()}};

    std::vector<ListedImage> images = ReadImageList(options.list);
    LOG(INFO) << "Found " << images.size() << " images in " << options.list.string();
    ImageListSource::Labels labels{.shapes = {Shape{}},
                                   .write = [](const ImageListSource::Item& item, std::span<float* const> tops) {
                                     *tops[0] = static_cast<float>(item.image.label);
                                   }};
    return {
        std::make_unique<ImageListSource>(std::move(images), std::move(options), TransformOf(*this), std::move(labels)),
        batch_size};
  }
};

REGISTER_LAYER("ImageData", ImageDataLayer);

}  // namespace
}  // namespace framework
