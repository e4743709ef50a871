// The C interface's functions on images.
#include "compat/darknet/support.hpp"

namespace framework::darknet::c {
namespace {

image Fitted(const image& picture, int width, int height, bool letter_box) {
  return OrExit([&] {
    const Planes from = PlanesOf(picture);
    const image fitted = make_image(width, height, picture.c);
    ResizeInto(from, PlaceIn({height, width}, from.size, letter_box), PlanesOf(fitted));
    return fitted;
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are Darknet's.
extern "C" {

image make_image(int w, int h, int c) {
  return {w, h, c, Allocate<float>(std::min({w, h, c}) < 0 ? 0 : std::size_t{1} * w * h * c)};
}

void free_image(image picture) { std::free(picture.data); }

void copy_image_from_bytes(image picture, const char* interleaved) {
  const std::int64_t area = std::int64_t{picture.w} * picture.h;
  for (int c = 0; c < picture.c; ++c) {
    for (std::int64_t i = 0; i < area; ++i) {
      picture.data[c * area + i] = static_cast<float>(static_cast<unsigned char>(interleaved[i * picture.c + c])) / 255;
    }
  }
}

image load_image_color(const char* path, int w, int h) {
  return OrExit([&] {
    Image bgr;
    ReadImage(path, Colour::kBgr, bgr);
    const image planes = w != 0 && h != 0 ? make_image(w, h, 3) : make_image(bgr.width, bgr.height, 3);
    ResizeInto(bgr, {0, 0, planes.h, planes.w}, PlanesOf(planes));
    return planes;
  });
}

image resize_image(image picture, int w, int h) { return Fitted(picture, w, h, /*letter_box=*/false); }

image letterbox_image(image picture, int w, int h) { return Fitted(picture, w, h, /*letter_box=*/true); }

void rgbgr_image(image picture) {
  const std::int64_t area = std::int64_t{picture.w} * picture.h;
  if (picture.c >= 3) std::swap_ranges(picture.data, picture.data + area, picture.data + 2 * area);
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace framework::darknet::c
