#include "framework/data/noise.hpp"

#include <algorithm>

#include "framework/core/units.hpp"
#include "framework/data/resizing.hpp"
#include "framework/io/image/colour_spaces.hpp"
#include "framework/io/image/histogram.hpp"
#include "framework/io/image/resampling.hpp"

namespace framework {
namespace {

// `change` works on the first channel.
template <class Change>
void OnBrightness(Image& image, const Change& change) {
  if (image.channels == 1) return change(image);
  ForEachPixel(image, BgrToYCrCb);
  change(image);
  ForEachPixel(image, YCrCbToBgr);
}

// Each value becomes the least of itself and its four neighbours.
void Erode(Image& image) {
  const Image from = image;
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* above = from.row(std::max(y - 1, 0));
    const std::uint8_t* row = from.row(y);
    const std::uint8_t* below = from.row(std::min(y + 1, image.height - 1));
    for (std::int64_t i = 0; i < image.row_size(); ++i) {
      const std::int64_t left = i < image.channels ? i : i - image.channels;
      const std::int64_t right = i + image.channels < image.row_size() ? i + image.channels : i;
      image.row(y)[i] = std::min({above[i], row[left], row[i], row[right], below[i]});
    }
  }
}

void Sprinkle(const caffe::SaltPepperParameter& param, RandomStream& random, Image& image) {
  CheckColour("saltpepper_param.value", param.value_size(), image.channels);
  const std::int64_t pixels = std::int64_t{image.height} * image.width;
  for (auto left = static_cast<std::int64_t>(param.fraction() * static_cast<float>(pixels)); left > 0; --left) {
    std::uint8_t* pixel = &image.values[random.Below(pixels) * image.channels];
    for (int c = 0; c < image.channels; ++c)
      pixel[c] = param.value().empty() ? 0 : ToByte(param.value(c % param.value_size()));
  }
}

}  // namespace

void CheckNoise(const caffe::NoiseParameter& param, const FieldChecker& check) {
  if (!(param.jpeg() <= 0)) check.Range("jpeg", param.jpeg(), 0, 100);
  const FieldChecker sprinkling = check.Inside("saltpepper_param");
  sprinkling.Range("fraction", param.saltpepper_param().fraction(), 0, 1);
  for (const float value : param.saltpepper_param().value()) sprinkling.Range("value", value);
}

void AddNoise(const caffe::NoiseParameter& param, RandomStream& random, Image& image) {
  const bool needs_colour = param.convert_to_hsv() || param.convert_to_lab();
  if (image.channels != 3 && (image.channels != 1 || needs_colour)) {
    throw Error(Text("has ", Plural(image.channels, "channel"), ", but noise_param needs 3; set force_color"));
  }
  const Colour colour = image.channels == 1 ? Colour::kGrey : Colour::kBgr;
  if (param.decolorize()) {
    ConvertChannels(Colour::kGrey, image);
    ConvertChannels(colour, image);
  }
  if (param.gauss_blur()) GaussianBlur(/*radius=*/3, /*sigma=*/1.5F, image);
  if (param.hist_eq()) OnBrightness(image, Equalize);
  if (param.clahe()) OnBrightness(image, [](Image& luma) { EqualizeLocally(/*tiles=*/8, /*clip_limit=*/4, luma); });
  if (param.jpeg() > 0)
    DecodeImage(EncodeImage(image, ImageFormat::kJpeg, static_cast<int>(param.jpeg())), colour, image);
  if (param.erode()) Erode(image);
  for (std::uint8_t& value : image.values) {
    if (param.posterize()) value = value / 64 * 64 + 32;
    if (param.inverse()) value = 255 - value;
  }
  if (param.saltpepper()) Sprinkle(param.saltpepper_param(), random, image);
  if (param.convert_to_hsv()) ForEachPixel(image, BgrToHsv);
  if (param.convert_to_lab()) ForEachPixel(image, BgrToLab);
}

}  // namespace framework
