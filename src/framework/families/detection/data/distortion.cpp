#include "framework/families/detection/data/distortion.hpp"

#include <array>
#include <utility>

#include "framework/io/image/colour_spaces.hpp"

namespace framework::detection {
namespace {

using Levels = std::array<std::uint8_t, 256>;

Levels Linear(float factor, float term) {
  Levels levels{};
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i] = ToByte(static_cast<float>(i) * factor + term);
  return levels;
}

void ChangeAll(const Levels& levels, Image& image) {
  for (std::uint8_t& value : image.values) value = levels[value];
}

enum HsvChannel : std::uint8_t { kHue, kSaturation };

void ChangeInHsv(HsvChannel channel, const Levels& levels, Image& image) {
  ForEachPixel(image, BgrToHsv);
  ForEachPixel(image, [&](std::uint8_t* pixel) { pixel[channel] = levels[pixel[channel]]; });
  ForEachPixel(image, HsvToBgr);
}

void ShuffleChannels(RandomStream& random, Image& image) {
  const std::int64_t third = random.Below(3);
  const std::int64_t second = random.Below(2);
  ForEachPixel(image, [&](std::uint8_t* pixel) {
    std::swap(pixel[2], pixel[third]);
    std::swap(pixel[1], pixel[second]);
  });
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
  const auto happens = [&](float probability) { return random.Uniform() < probability; };
  const auto times = [&](float low, float high) { return Linear(UniformBetween(low, high, random), 0); };
  const auto plus = [&](float delta) { return Linear(1, UniformBetween(-delta, delta, random)); };
  const auto change_contrast = [&] {
    if (happens(param.contrast_prob())) ChangeAll(times(param.contrast_lower(), param.contrast_upper()), image);
  };
  const bool in_colour = image.channels >= 3;
  const bool contrast_first = happens(0.5F);

  if (happens(param.brightness_prob())) ChangeAll(plus(param.brightness_delta()), image);
  if (contrast_first) change_contrast();
  if (in_colour && happens(param.saturation_prob())) {
    ChangeInHsv(kSaturation, times(param.saturation_lower(), param.saturation_upper()), image);
  }
  if (in_colour && happens(param.hue_prob())) ChangeInHsv(kHue, plus(param.hue_delta()), image);
  if (!contrast_first) change_contrast();
  if (in_colour && happens(param.random_order_prob())) ShuffleChannels(random, image);
}

}  // namespace framework::detection
