#include "framework/data/transform.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "framework/data/augmentation.hpp"
#include "framework/data/noise.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/random.hpp"

namespace framework {
namespace {

Error Mismatch(const ImageForm& view, const ImageForm& batch) {
  if (view.floats != batch.floats) return Error("holds bytes where its batch holds floats, or the reverse; use one");
  const char* remedy = view.channels != batch.channels
                           ? "for encoded images, set force_color or force_gray in transform_param"
                           : "resize the images, or use crop_size or a batch_size of 1";
  return Error(Text("is ", ToString(view.shape()), " (channels x height x width), but the first of its batch is ",
                    ToString(batch.shape()), "; ", remedy));
}

void Crop(const ImageView& view, const Placement& placement, const ImageForm& crop, std::byte* out) {
  const ImageForm& whole = view.form;
  const auto* in = static_cast<const std::byte*>(view.values);
  if (crop == whole) {
    std::memcpy(out, in, whole.count() * whole.value_bytes());
    return;
  }
  const std::int64_t planes = view.planar ? whole.channels : 1;
  const std::int64_t pixel_bytes = whole.channels / planes * whole.value_bytes();
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (int y = 0; y < crop.height; ++y, out += crop.width * pixel_bytes) {
      const std::int64_t first = (plane * whole.height + placement.top + y) * whole.width + placement.left;
      std::memcpy(out, in + first * pixel_bytes, crop.width * pixel_bytes);
    }
  }
}

}  // namespace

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

Transform::Transform(const caffe::TransformationParameter& param, const Origin& origin, caffe::Phase phase,
                     std::uint64_t seed)
    : crop_(CropOf(param, FieldChecker(origin, "transform_param"))),
      crop_field_(param.crop_size() > 0 ? "crop_size" : "crop_h x crop_w"),
      random_crop_(phase == caffe::TRAIN),
      mirror_(param.mirror()),
      rgb_(param.rgb()),
      flow_(param.is_flow() ? FlowChannels::kEven
            : param.flow()  ? FlowChannels::kThird
                            : FlowChannels::kNone),
      scale_(param.scale()),
      seed_(DeriveSeed(seed, "transform")),
      mean_(ReadMean(param, origin)) {
  const FieldChecker check(origin, "transform_param");
  check.Range("scale", scale_);
  if (param.has_resize_param()) resizing_.emplace(param.resize_param(), check.Inside("resize_param"));
  if (param.has_noise_param()) CheckNoise(noise_.emplace(param.noise_param()), check.Inside("noise_param"));
  CheckAugmentation(param, check);
  if (param.has_random_resized_crop()) FollowRegions(param.random_resized_crop(), Interpolation::kLinear);
  if (param.has_color_jitter() && phase == caffe::TRAIN) jitter_ = param.color_jitter();
}

ImageForm Transform::ResizedFormOf(const ImageForm& original) const {
  ImageForm view = original;
  if (regions_ || resizing_) {
    const ImageSize size = regions_ ? crop_ : resizing_->ResultFor({original.height, original.width});
    view.height = size.height;
    view.width = size.width;
  }
  return view;
}

ImageForm Transform::FormOf(const ImageForm& original) const {
  const ImageForm view = ResizedFormOf(original);
  if (crop_.height > view.height || crop_.width > view.width) {
    throw Error(Text(resizing_ ? "is resized to " : "is ", view.height, " x ", view.width,
                     " pixels, but transform_param.", crop_field_, " is ", crop_.height,
                     crop_.width == crop_.height ? "" : Text(" x ", crop_.width), "; resize the images, or crop less"));
  }
  if (rgb_ && view.channels != 3) {
    throw Error(Text("is ", ToString(view.shape()), ", but transform_param.rgb needs three channels"));
  }
  if (mean_.is_image()) {
    if (mean_.channels != view.channels || mean_.height != view.height || mean_.width != view.width) {
      throw Error(Text("is ", ToString(view.shape()), ", but the mean file ", mean_.file, " is ",
                       ToString({mean_.channels, mean_.height, mean_.width}),
                       "; compute the mean of the uncropped images, or use mean_value"));
    }
  } else if (mean_.channels != 1 && mean_.channels != view.channels) {
    throw Error(Text("is ", ToString(view.shape()), ", but transform_param has ", mean_.channels,
                     " mean_value entries; give one for each channel, or one for all"));
  }
  CheckColour("transform_param.std_value", static_cast<int>(mean_.deviations.size()), view.channels);
  return crops() ? ImageForm{view.channels, crop_.height, crop_.width, view.floats} : view;
}

Packing Transform::PackingOf(const ImageForm& batch) const {
  constexpr auto kWord = static_cast<std::int64_t>(sizeof(float));
  static_assert(sizeof(Placement) % kWord == 0);
  const std::int64_t words = CeilDiv(std::int64_t{sizeof(Placement)} + batch.count() * batch.value_bytes(), kWord);
  return {words, [this, batch, words](Device device, const void* items, std::int64_t count, float* top) {
            const Images images{.num = count, .channels = batch.channels, .height = batch.height, .width = batch.width};
            const auto launch = [&]<class T>(T /*value*/) {
              Launch(device, images,
                     UnpackImages<T>{static_cast<const std::uint8_t*>(items), words * kWord, images,
                                     MeanOn(device, batch.channels), mean_.height, mean_.width,
                                     ScalesOn(device, batch.channels), rgb_, flow_, top});
            };
            batch.floats ? launch(float{}) : launch(std::uint8_t{});
          }};
}

Placement Transform::Pack(const ImageView& original, std::int64_t position, const ImageForm& batch, float* item) const {
  if (const ImageForm form = FormOf(original.form); form != batch) throw Mismatch(form, batch);
  const ImageView view = ResizeAndFilter(original, position);
  Placement placement = DrawPlacement(view.form, position);
  placement.planar = view.planar;
  auto* out = reinterpret_cast<std::byte*>(item);
  std::memcpy(out, &placement, sizeof(placement));
  Crop(view, placement, batch, out + sizeof(placement));
  return placement;
}

ImageView Transform::ResizeAndFilter(const ImageView& view, std::int64_t position) const {
  if (!resizing_ && !noise_ && !regions_ && !jitter_) return view;
  thread_local Image copy;
  thread_local Image resized;
  RandomStream random(DeriveSeed(seed_, "filters"), position);
  CopyToImage(view, copy);
  if (resizing_) resizing_->Apply(copy, random, resized);
  Image& image = resizing_ ? resized : copy;
  if (noise_) AddNoise(*noise_, random, image);
  if (regions_) {
    RandomStream own(DeriveSeed(seed_, "regions"), position);  // A layer of targets draws these too, but no filters.
    const Region region = DrawRegion(*regions_, {image.height, image.width}, own);
    Image& part = resizing_ ? copy : resized;
    Resize(image, region, crop_, part, Antialiased(region_interpolation_, {region.height, region.width}, crop_));
    std::swap(image, part);
  }
  if (jitter_) JitterColours(*jitter_, random, image);
  return ViewOf(image);
}

Placement Transform::DrawPlacement(const ImageForm& view, std::int64_t position) const {
  RandomStream random(seed_, position);
  const auto offset = [&](int room) {
    if (!crops()) return 0;
    return static_cast<int>(random_crop_ ? random.Below(room + 1) : room / 2);
  };
  return {.top = offset(view.height - crop_.height),
          .left = offset(view.width - crop_.width),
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

const float* Transform::ScalesOn(Device device, int channels) const {
  if (scale_array_->size() < channels) {
    scale_array_->Resize(channels);
    float* scales = scale_array_->Overwrite(Device::kCpu);
    for (int c = 0; c < channels; ++c) scales[c] = scale_ / mean_.DeviationOf(c);
  }
  return scale_array_->Read(device);
}

}  // namespace framework
