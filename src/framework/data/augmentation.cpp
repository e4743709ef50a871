#include "framework/data/augmentation.hpp"

#include <algorithm>
#include <cmath>

#include "framework/io/image/opencv.hpp"

namespace framework {

void CheckAugmentation(const caffe::TransformationParameter& param, const FieldChecker& check) {
  const FieldChecker jitter = check.Inside("color_jitter");
  jitter.Range("brightness", param.color_jitter().brightness(), 0, 1);
  jitter.Range("contrast", param.color_jitter().contrast(), 0, 1);
  jitter.Range("saturation", param.color_jitter().saturation(), 0, 1);
  if (!param.has_random_resized_crop()) return;

  const caffe::RandomResizedCropParameter& fields = param.random_resized_crop();
  const FieldChecker crop = check.Inside("random_resized_crop");
  crop.Range("max_area", fields.max_area(), 0, 1);
  crop.Positive("min_area", fields.min_area());
  crop.Range("min_area", fields.min_area(), 0, fields.max_area());
  crop.Range("max_aspect_ratio", fields.max_aspect_ratio(), 1);
  if (param.crop_size() == 0 && param.crop_h() == 0)
    check.Fail("random_resized_crop", " needs a crop_size to resize to");
  if (param.has_mean_file()) check.Fail("mean_file", " does not line up with a random_resized_crop; use mean_value");
}

Region DrawRegion(const caffe::RandomResizedCropParameter& param, ImageSize image, RandomStream& random) {
  constexpr int kAttempts = 10;
  const auto side = [](float length) { return static_cast<int>(std::clamp(std::round(length), 1.F, 0x1p30F)); };
  const auto offset = [&](int room) { return std::min(static_cast<int>(random.Uniform() * (room + 1.0)), room); };
  const auto placed = [&](int height, int width) {
    Region region;
    region.height = height;
    region.width = width;
    region.top = offset(image.height - height);
    region.left = offset(image.width - width);
    return region;
  };
  const auto height = static_cast<float>(image.height);
  const auto width = static_cast<float>(image.width);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const float area = height * width * std::lerp(param.min_area(), param.max_area(), random.Uniform());
    const float ratio = std::pow(param.max_aspect_ratio(), 2 * random.Uniform() - 1);
    const int rows = side(std::sqrt(area / ratio));
    const int columns = side(std::sqrt(area * ratio));
    if (rows <= image.height && columns <= image.width) return placed(rows, columns);
  }
  const int longest = side(std::min(height, width) * param.max_aspect_ratio());
  return placed(std::min(image.height, longest), std::min(image.width, longest));
}

void JitterColours(const caffe::ColorJitterParameter& param, RandomStream& random, Image& image) {
  const auto factor = [&](float spread) { return 1 + spread * (2 * random.Uniform() - 1); };
  const float brightness = factor(param.brightness());
  const float contrast = factor(param.contrast());
  const float saturation = factor(param.saturation());
  const int colours = std::min(image.channels, 3);
  const cv::Scalar luma = colours == 1 ? cv::Scalar(1) : cv::Scalar(0.114, 0.587, 0.299);
  RunOpenCv([&] {
    cv::Mat pixels = AsMat(image);
    const double mean = cv::mean(pixels).dot(luma);
    // All three changes are affine, so one matrix makes them. Its last column is the offset.
    cv::Mat1d matrix = cv::Mat1d::eye(image.channels, image.channels + 1);
    for (int to = 0; to < colours; ++to) {
      for (int from = 0; from < colours; ++from) {
        matrix(to, from) = brightness * contrast * ((1 - saturation) * luma[from] + (from == to ? saturation : 0));
      }
      matrix(to, image.channels) = brightness * (1 - contrast) * mean;
    }
    cv::transform(pixels, pixels, matrix);
  });
}

}  // namespace framework
