#include "framework/data/transform.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "framework/compute/launch.hpp"
#include "framework/core/random.hpp"
#include "framework/data/noise.hpp"

namespace framework {
namespace {

Error Mismatch(const PictureForm& picture, const PictureForm& batch) {
  if (picture.floats != batch.floats) return Error("holds bytes where its batch holds floats, or the reverse; use one");
  const char* remedy = picture.channels != batch.channels
                           ? "for encoded pictures, set force_color or force_gray in transform_param"
                           : "resize the pictures, or use crop_size or a batch_size of 1";
  return Error(Text("is ", ToString(picture.shape()), " (channels x height x width), but the first of its batch is ",
                    ToString(batch.shape()), "; ", remedy));
}

void Crop(const Picture& picture, const Placement& placement, const PictureForm& crop, std::byte* out) {
  const PictureForm& whole = picture.form;
  const auto* in = static_cast<const std::byte*>(picture.values);
  if (crop == whole) {
    std::memcpy(out, in, whole.count() * whole.value_bytes());
    return;
  }
  const std::int64_t planes = picture.planar ? whole.channels : 1;
  const std::int64_t pixel_bytes = whole.channels / planes * whole.value_bytes();
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (int y = 0; y < crop.height; ++y, out += crop.width * pixel_bytes) {
      const std::int64_t first = (plane * whole.height + placement.top + y) * whole.width + placement.left;
      std::memcpy(out, in + first * pixel_bytes, crop.width * pixel_bytes);
    }
  }
}

ImageSize CropOf(const caffe::TransformationParameter& param, const FieldChecker& check) {
  const auto side = [](std::int64_t size) {
    return static_cast<int>(std::min<std::int64_t>(size, std::numeric_limits<int>::max()));
  };
  if (param.crop_size() > 0) return {side(param.crop_size()), side(param.crop_size())};
  if ((param.crop_h() == 0) != (param.crop_w() == 0)) {
    check.Fail("crop_h", " is ", param.crop_h(), " and crop_w is ", param.crop_w(), "; set both, or neither");
  }
  return {side(param.crop_h()), side(param.crop_w())};
}

}  // namespace

Transform::Transform(const caffe::TransformationParameter& param, const Origin& origin, caffe::Phase phase,
                     std::uint64_t seed)
    : crop_(CropOf(param, FieldChecker(origin, "transform_param"))),
      crop_field_(param.crop_size() > 0 ? "crop_size" : "crop_h x crop_w"),
      random_crop_(phase == caffe::TRAIN),
      mirror_(param.mirror()),
      scale_(param.scale()),
      seed_(DeriveSeed(seed, "transform")),
      mean_(ReadMean(param, origin)) {
  const FieldChecker check(origin, "transform_param");
  check.Range("scale", scale_);
  if (param.has_resize_param()) resizing_.emplace(param.resize_param(), check.Inside("resize_param"));
  if (param.has_noise_param()) CheckNoise(noise_.emplace(param.noise_param()), check.Inside("noise_param"));
}

PictureForm Transform::FormOf(const PictureForm& original) const {
  PictureForm picture = original;
  if (resizing_) {
    const ImageSize size = resizing_->ResultFor({original.height, original.width});
    picture.height = size.height;
    picture.width = size.width;
  }
  if (crop_.height > picture.height || crop_.width > picture.width) {
    throw Error(Text(resizing_ ? "is resized to " : "is ", picture.height, " x ", picture.width,
                     " pixels, but transform_param.", crop_field_, " is ", crop_.height,
                     crop_.width == crop_.height ? "" : Text(" x ", crop_.width),
                     "; resize the pictures, or crop less"));
  }
  if (mean_.is_image()) {
    if (mean_.channels != picture.channels || mean_.height != picture.height || mean_.width != picture.width) {
      throw Error(Text("is ", ToString(picture.shape()), ", but the mean file ", mean_.file, " is ",
                       ToString({mean_.channels, mean_.height, mean_.width}),
                       "; compute the mean of the uncropped pictures, or use mean_value"));
    }
  } else if (mean_.channels != 1 && mean_.channels != picture.channels) {
    throw Error(Text("is ", ToString(picture.shape()), ", but transform_param has ", mean_.channels,
                     " mean_value entries; give one for each channel, or one for all"));
  }
  return crops() ? PictureForm{picture.channels, crop_.height, crop_.width, picture.floats} : picture;
}

Packing Transform::PackingOf(const PictureForm& batch) const {
  constexpr auto kWord = static_cast<std::int64_t>(sizeof(float));
  static_assert(sizeof(Placement) % kWord == 0);
  const std::int64_t words = CeilDiv(std::int64_t{sizeof(Placement)} + batch.count() * batch.value_bytes(), kWord);
  return {words, [this, batch, words](Device device, const void* items, std::int64_t count, float* top) {
            const Images images{.num = count, .channels = batch.channels, .height = batch.height, .width = batch.width};
            const auto launch = [&]<class T>(T /*value*/) {
              Launch(device, images,
                     UnpackPictures<T>{static_cast<const std::uint8_t*>(items), words * kWord, images,
                                       MeanOn(device, batch.channels), mean_.height, mean_.width, scale_, top});
            };
            batch.floats ? launch(float{}) : launch(std::uint8_t{});
          }};
}

Placement Transform::Pack(const Picture& original, std::int64_t position, const PictureForm& batch, float* item) const {
  if (const PictureForm form = FormOf(original.form); form != batch) throw Mismatch(form, batch);
  const Picture picture = Prepare(original, position);
  Placement placement = Place(picture.form, position);
  placement.planar = picture.planar;
  auto* out = reinterpret_cast<std::byte*>(item);
  std::memcpy(out, &placement, sizeof(placement));
  Crop(picture, placement, batch, out + sizeof(placement));
  return placement;
}

Picture Transform::Prepare(const Picture& picture, std::int64_t position) const {
  if (!resizing_ && !noise_) return picture;
  thread_local Image copy;
  thread_local Image resized;
  RandomStream random(DeriveSeed(seed_, "filters"), position);
  CopyToImage(picture, copy);
  if (resizing_) resizing_->Apply(copy, random, resized);
  Image& image = resizing_ ? resized : copy;
  if (noise_) AddNoise(*noise_, random, image);
  return ViewOf(image);
}

Placement Transform::Place(const PictureForm& picture, std::int64_t position) const {
  RandomStream random(seed_, position);
  const auto offset = [&](int room) {
    if (!crops()) return 0;
    return static_cast<int>(random_crop_ ? random.Below(room + 1) : room / 2);
  };
  return {.top = offset(picture.height - crop_.height),
          .left = offset(picture.width - crop_.width),
          .mirrored = mirror_ && random.Below(2) == 1};
}

const float* Transform::MeanOn(Device device, int channels) const {
  const std::int64_t size = mean_.is_image() ? std::ssize(mean_.values) : channels;
  if (mean_array_->size() < size) {
    mean_array_->Resize(size);
    float* values = mean_array_->Overwrite(Device::kCpu);
    for (std::int64_t i = 0; i < size; ++i) values[i] = mean_.values[i % mean_.values.size()];
  }
  return mean_array_->Read(device);
}

}  // namespace framework
