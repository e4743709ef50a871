#include "framework/data/resizing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/io/image/borders.hpp"
#include "framework/io/image/resize.hpp"

namespace framework {
namespace {

using Fields = caffe::ResizeParameter;

constexpr float kMaxSide = 1 << 15;

float AspectOf(ImageSize size) { return static_cast<float>(size.width) / static_cast<float>(size.height); }

Interpolation MethodOf(Fields::Interp_mode mode) {
  switch (mode) {
    case Fields::AREA:
      return Interpolation::kArea;
    case Fields::NEAREST:
      return Interpolation::kNearest;
    case Fields::CUBIC:
      return Interpolation::kCubic;
    case Fields::LANCZOS4:
      return Interpolation::kLanczos;
    default:
      return Interpolation::kLinear;
  }
}

Border BorderOf(Fields::Pad_mode mode) {
  if (mode == Fields::CONSTANT) return Border::kConstant;
  return mode == Fields::MIRRORED ? Border::kReflect : Border::kReplicate;
}

}  // namespace

Resizing::Resizing(Fields param, const FieldChecker& check) : param_(std::move(param)) {
  check.Range("height", static_cast<float>(param_.height()), 1, kMaxSide);
  check.Range("width", static_cast<float>(param_.width()), 1, kMaxSide);
  check.Range("height_scale", static_cast<float>(param_.height_scale()), 0, kMaxSide);
  check.Range("width_scale", static_cast<float>(param_.width_scale()), 0, kMaxSide);
  for (const float value : param_.pad_value()) check.Range("pad_value", value);
}

ImageSize Resizing::BeforePadding(ImageSize image) const {
  if (param_.resize_mode() == Fields::WARP) return target_size();
  const auto whole = [](float size) { return static_cast<int>(std::clamp(size, 1.F, 0x1p30F)); };
  const auto [height, width] = target_size();
  const float aspect = AspectOf(image);
  const bool by_width = pads() ? aspect > AspectOf(target_size()) : aspect < AspectOf(target_size());
  return by_width ? ImageSize{whole(static_cast<float>(width) / aspect), width}
                  : ImageSize{height, whole(aspect * static_cast<float>(height))};
}

ImageSize Resizing::ResultFor(ImageSize image) const { return pads() ? target_size() : BeforePadding(image); }

Resizing::Fractions Resizing::UnpaddedFractions(ImageSize image) const {
  if (!pads()) return {};
  const float aspect = AspectOf(image);
  const float wanted = AspectOf(target_size());
  return {.height = std::min(wanted / aspect, 1.F), .width = std::min(aspect / wanted, 1.F)};
}

std::optional<ImageSize> Resizing::box_unit() const {
  if (!follows_image() || param_.height_scale() == 0 || param_.width_scale() == 0) return std::nullopt;
  return ImageSize{static_cast<int>(param_.height_scale()), static_cast<int>(param_.width_scale())};
}

void Resizing::Apply(const Image& from, RandomStream& random, Image& to) const {
  const int choices = param_.interp_mode_size();
  Interpolation method =
      MethodOf(choices == 0 ? Fields::LINEAR : param_.interp_mode(static_cast<int>(random.Below(choices))));
  const ImageSize size = BeforePadding({from.height, from.width});
  if (param_.antialias()) method = Antialiased(method, {from.height, from.width}, size);
  if (!pads()) return Resize(from, from.whole(), size, to, method);

  CheckColour("resize_param.pad_value", param_.pad_value_size(), from.channels);
  thread_local Image unpadded;
  Resize(from, from.whole(), size, unpadded, method);
  Pad(unpadded, target_size(), BorderOf(param_.pad_mode()),
      {param_.pad_value().data(), static_cast<std::size_t>(param_.pad_value_size())}, to);
}

void CheckColour(std::string_view field, int values, int channels) {
  if (values <= 1 || values == channels) return;
  throw Error(Text("has ", Plural(channels, "channel"), ", but ", field, " has ", values,
                   " entries; give one for each channel, or one for all"));
}

}  // namespace framework
