#include "framework/families/detection/data/distortion.hpp"

#include <array>
#include <utility>

#include "framework/io/image/opencv.hpp"

namespace framework::detection {
namespace {

// Each value becomes value * gain + bias, rounded and clamped to a byte.
struct LinearMap {
  float gain = 1;
  float bias = 0;

  void Apply(cv::Mat& pixels) const { pixels.convertTo(pixels, pixels.type(), gain, bias); }
};

// Copies channel order[c] of `from` to channel c of `pixels`. An alpha channel of `pixels` stays as it is.
void SetColourChannels(const cv::Mat& from, const std::array<int, 3>& order, cv::Mat& pixels) {
  const std::array pairs = {order[0], 0, order[1], 1, order[2], 2};
  cv::mixChannels(&from, 1, &pixels, 1, pairs.data(), order.size());
}

enum HsvChannel : std::uint8_t { kHue, kSaturation };

void ChangeInHsv(HsvChannel channel, const LinearMap& map, cv::Mat& pixels) {
  thread_local cv::Mat hsv;
  thread_local cv::Mat bgr;
  thread_local std::array<cv::Mat, 3> planes;
  cv::cvtColor(pixels, hsv, cv::COLOR_BGR2HSV);
  cv::split(hsv, planes.data());
  map.Apply(planes[channel]);
  cv::merge(planes.data(), planes.size(), hsv);
  cv::cvtColor(hsv, bgr, cv::COLOR_HSV2BGR);
  SetColourChannels(bgr, {0, 1, 2}, pixels);
}

void ShuffleChannels(RandomStream& random, cv::Mat& pixels) {
  std::array order = {0, 1, 2};
  std::swap(order[2], order[random.Below(3)]);
  std::swap(order[1], order[random.Below(2)]);
  SetColourChannels(pixels.clone(), order, pixels);
}

void DistortPixels(const caffe::DistortionParameter& param, RandomStream& random, cv::Mat pixels) {
  const auto happens = [&](float probability) { return random.Uniform() < probability; };
  const auto times = [&](float low, float high) { return LinearMap{.gain = UniformBetween(low, high, random)}; };
  const auto plus = [&](float delta) { return LinearMap{.bias = UniformBetween(-delta, delta, random)}; };
  const auto change_contrast = [&] {
    if (happens(param.contrast_prob())) times(param.contrast_lower(), param.contrast_upper()).Apply(pixels);
  };
  const bool in_colour = pixels.channels() >= 3;
  const bool contrast_first = happens(0.5F);

  if (happens(param.brightness_prob())) plus(param.brightness_delta()).Apply(pixels);
  if (contrast_first) change_contrast();
  if (in_colour && happens(param.saturation_prob())) {
    ChangeInHsv(kSaturation, times(param.saturation_lower(), param.saturation_upper()), pixels);
  }
  if (in_colour && happens(param.hue_prob())) ChangeInHsv(kHue, plus(param.hue_delta()), pixels);
  if (!contrast_first) change_contrast();
  if (in_colour && happens(param.random_order_prob())) ShuffleChannels(random, pixels);
}

}  // namespace

void CheckDistortion(const caffe::DistortionParameter& param, const FieldChecker& check) {
  check.Range("brightness_prob", param.brightness_prob(), 0, 1);
  check.Range("brightness_delta", param.brightness_delta(), 0, 255);
  check.Range("contrast_prob", param.contrast_prob(), 0, 1);
  check.Range("contrast_lower", param.contrast_lower(), 0, 255);
  check.Range("contrast_upper", param.contrast_upper(), param.contrast_lower(), 255);
  check.Range("saturation_prob", param.saturation_prob(), 0, 1);
  check.Range("saturation_lower", param.saturation_lower(), 0, 255);
  check.Range("saturation_upper", param.saturation_upper(), param.saturation_lower(), 255);
  check.Range("hue_prob", param.hue_prob(), 0, 1);
  check.Range("hue_delta", param.hue_delta(), 0, 360);
  check.Range("random_order_prob", param.random_order_prob(), 0, 1);
}

void Distort(const caffe::DistortionParameter& param, RandomStream& random, Image& image) {
  RunOpenCv([&] { DistortPixels(param, random, AsMat(image)); });
}

}  // namespace framework::detection
