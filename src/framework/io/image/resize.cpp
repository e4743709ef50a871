#include "framework/io/image/resize.hpp"

#include <utility>

#include "framework/io/image/opencv.hpp"

namespace framework {
namespace {

cv::InterpolationFlags ToOpenCv(Interpolation interpolation) {
  switch (interpolation) {
    case Interpolation::kArea:
      return cv::INTER_AREA;
    case Interpolation::kNearest:
      return cv::INTER_NEAREST;
    case Interpolation::kCubic:
      return cv::INTER_CUBIC;
    case Interpolation::kLanczos:
      return cv::INTER_LANCZOS4;
    case Interpolation::kLinear:
      break;
  }
  return cv::INTER_LINEAR;
}

}  // namespace

void Resize(const Image& from, const Region& region, ImageSize size, Image& to, Interpolation interpolation) {
  to.Reshape(from.channels, size.height, size.width);
  RunOpenCv([&] {
    cv::Mat out = AsMat(to);
    cv::resize(AsMat(from)(AsRect(region)), out, out.size(), 0, 0, ToOpenCv(interpolation));
  });
}

void ResizeInPlace(Image& image, int height, int width, Interpolation interpolation) {
  if ((height == 0 && width == 0) || (height == image.height && width == image.width)) return;
  thread_local Image resized;
  Resize(image, image.whole(), {height, width}, resized, interpolation);
  std::swap(image, resized);
}

}  // namespace framework
