#include "framework/data/image_list_source.hpp"

#include <memory>
#include <utility>

#include "framework/io/image/resize.hpp"

namespace framework {

template <class Use>
auto ImageListSource::WithImage(std::int64_t entry, Loaded& image, bool loaded, const Use& use) const {
  const ListedImage& listed = images_[entry];
  try {
    if (!loaded) {
      ReadImage(FindListedFile(options_.root_folder, listed.name, options_.list), options_.colour, image.image);
      image.stored = {image.image.height, image.image.width};
      ResizeInPlace(image.image, options_.height, options_.width, options_.interpolation);
    }
    return use(ViewOf(image.image));
  } catch (const Error& error) {
    throw Error(Origin(options_.list.string(), listed.line),
                Text(error.file().empty() ? listed.name : error.file(), ": ", error.message()));
  }
}

ImageListSource::ImageListSource(std::vector<ListedImage> images, Options options, Transform transform, Labels labels)
    : images_(std::move(images)),
      options_(std::move(options)),
      transform_(std::move(transform)),
      labels_(std::move(labels)),
      order_(std::ssize(images_), options_.order) {
  Loaded image;
  first_form_ = LoadForm(order_.At(0), image);
  uncropped_shape_ = WithImage(order_.At(0), image, true,
                               [&](const ImageView& view) { return transform_.ResizedFormOf(view.form).shape(); });
  forms_vary_ = options_.colour == Colour::kAsStored || (options_.height == 0 && !transform_.crops());
}

RawBatch ImageListSource::Read(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> entries(count);
  for (std::int64_t i = 0; i < count; ++i) entries[i] = order_.At(first + i);
  const auto first_image = forms_vary_ ? std::make_shared<Loaded>() : nullptr;
  const ImageForm form = first_image ? LoadForm(entries[0], *first_image) : first_form_;

  auto decode = [this, first, form, first_image, entries = std::move(entries)](std::int64_t index,
                                                                               std::span<float* const> tops) {
    thread_local Loaded own_image;
    const std::int64_t entry = entries[index];
    const bool loaded = index == 0 && first_image;
    Loaded& image = loaded ? *first_image : own_image;
    const Placement placement = WithImage(entry, image, loaded, [&](const ImageView& view) {
      return transform_.Pack(view, first + index, form, tops[0]);
    });
    const ImageSize resized{image.image.height, image.image.width};
    labels_.write({images_[entry], entry, index, form, placement, first + index, image.stored, resized},
                  tops.subspan(1));
  };
  return {ShapesOf(form), std::move(decode), transform_.PackingOf(form)};
}

ImageForm ImageListSource::LoadForm(std::int64_t entry, Loaded& image) const {
  return WithImage(entry, image, false, [&](const ImageView& view) { return transform_.FormOf(view.form); });
}

std::vector<Shape> ImageListSource::ShapesOf(const ImageForm& form) const {
  std::vector<Shape> shapes = {form.shape()};
  shapes.insert(shapes.end(), labels_.shapes.begin(), labels_.shapes.end());
  return shapes;
}

}  // namespace framework
