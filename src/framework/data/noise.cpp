#include "framework/data/noise.hpp"

#include <algorithm>
#include <array>

#include "framework/core/units.hpp"
#include "framework/data/resizing.hpp"
#include "framework/io/image/opencv.hpp"

namespace framework {
namespace {

// Applies `filter` to a grey image, or to the luma of a BGR image.
template <class Filter>
void FilterLuma(cv::Mat& pixels, const Filter& filter) {
  if (pixels.channels() == 1) return filter(pixels);
  std::array<cv::Mat, 3> planes;
  cv::cvtColor(pixels, pixels, cv::COLOR_BGR2YCrCb);
  cv::split(pixels, planes.data());
  filter(planes[0]);
  cv::merge(planes.data(), planes.size(), pixels);
  cv::cvtColor(pixels, pixels, cv::COLOR_YCrCb2BGR);
}

void Decolorize(cv::Mat& pixels) {
  cv::Mat grey;
  cv::cvtColor(pixels, grey, cv::COLOR_BGR2GRAY);
  cv::cvtColor(grey, pixels, cv::COLOR_GRAY2BGR);
}

void Equalize(cv::Mat& grey) { cv::equalizeHist(grey, grey); }
void ApplyClahe(cv::Mat& grey) { cv::createCLAHE(/*clipLimit=*/4, /*tileGridSize=*/{8, 8})->apply(grey, grey); }

void CompressAsJpeg(int quality, Image& image) {
  DecodeImage(EncodeImage(image, ImageFormat::kJpeg, quality), Colour::kAsStored, image);
}

void AddSaltAndPepper(const caffe::SaltPepperParameter& param, RandomStream& random, Image& image) {
  CheckColour("saltpepper_param.value", param.value_size(), image.channels);
  const cv::Vec4b colour = AsScalar({param.value().data(), static_cast<std::size_t>(param.value_size())});
  const std::int64_t pixels = std::int64_t{image.height} * image.width;
  for (auto left = static_cast<std::int64_t>(param.fraction() * static_cast<float>(pixels)); left > 0; --left) {
    std::copy_n(colour.val, image.channels, &image.values[random.Below(pixels) * image.channels]);
  }
}

// No filter changes the image's shape, so `pixels` refers to it throughout.
void ApplyFilters(const caffe::NoiseParameter& param, RandomStream& random, Image& image) {
  cv::Mat pixels = AsMat(image);
  if (param.decolorize() && image.channels == 3) Decolorize(pixels);
  if (param.gauss_blur()) cv::GaussianBlur(pixels, pixels, {7, 7}, /*sigmaX=*/1.5);
  if (param.hist_eq()) FilterLuma(pixels, Equalize);
  if (param.clahe()) FilterLuma(pixels, ApplyClahe);
  if (param.jpeg() > 0) CompressAsJpeg(static_cast<int>(param.jpeg()), image);
  if (param.erode()) cv::erode(pixels, pixels, cv::getStructuringElement(cv::MORPH_CROSS, {3, 3}));
  if (param.posterize()) {
    for (std::uint8_t& value : image.values) value = value / 64 * 64 + 32;
  }
  if (param.inverse()) cv::bitwise_not(pixels, pixels);
  if (param.saltpepper()) AddSaltAndPepper(param.saltpepper_param(), random, image);
  if (param.convert_to_hsv()) cv::cvtColor(pixels, pixels, cv::COLOR_BGR2HSV);
  if (param.convert_to_lab()) cv::cvtColor(pixels, pixels, cv::COLOR_BGR2Lab);
}

}  // namespace

void CheckNoise(const caffe::NoiseParameter& param, const FieldChecker& check) {
  if (!(param.jpeg() <= 0)) check.Range("jpeg", param.jpeg(), 0, 100);
  const FieldChecker salt_and_pepper = check.Inside("saltpepper_param");
  salt_and_pepper.Range("fraction", param.saltpepper_param().fraction(), 0, 1);
  for (const float value : param.saltpepper_param().value()) salt_and_pepper.Range("value", value);
}

void AddNoise(const caffe::NoiseParameter& param, RandomStream& random, Image& image) {
  const bool needs_colour = param.convert_to_hsv() || param.convert_to_lab();
  if (image.channels != 3 && (image.channels != 1 || needs_colour)) {
    throw Error(Text("has ", Plural(image.channels, "channel"), ", but noise_param needs 3; set force_color"));
  }
  RunOpenCv([&] { ApplyFilters(param, random, image); });
}

}  // namespace framework
