#include "framework/io/image/borders.hpp"

#include "framework/io/image/opencv.hpp"

namespace framework {
namespace {

cv::BorderTypes ToOpenCv(Border border) {
  if (border == Border::kConstant) return cv::BORDER_CONSTANT;
  return border == Border::kReflect ? cv::BORDER_REFLECT_101 : cv::BORDER_REPLICATE;
}

}  // namespace

void CropWithFill(const Image& from, const Region& region, std::span<const float> colour, Image& to) {
  to.Reshape(from.channels, region.height, region.width);
  RunOpenCv([&] {
    const cv::Rect window = AsRect(region);
    const cv::Rect inside = window & AsRect(from.whole());
    cv::Mat out = AsMat(to);
    if (inside != window) out.setTo(AsScalar(colour));
    if (!inside.empty()) AsMat(from)(inside).copyTo(out(inside - window.tl()));
  });
}

void Pad(const Image& from, ImageSize size, Border border, std::span<const float> colour, Image& to) {
  to.Reshape(from.channels, size.height, size.width);
  const int rows = size.height - from.height;
  const int columns = size.width - from.width;
  RunOpenCv([&] {
    cv::copyMakeBorder(AsMat(from), AsMat(to), rows / 2, rows - rows / 2, columns / 2, columns - columns / 2,
                       ToOpenCv(border), AsScalar(colour));
  });
}

}  // namespace framework
