// Applies a data layer's transform_param. Decoding threads resize and filter each image if they are asked to, and crop
// it into its batch, still as bytes. The device that the net runs on then mirrors it, subtracts the mean and scales.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "framework/data/item_source.hpp"
#include "framework/data/mean.hpp"
#include "framework/data/resizing.hpp"
#include "framework/data/transform_kernel.hpp"
#include "framework/io/image/image_view.hpp"
#include "framework/io/image/resize.hpp"
#include "framework/kit/array.hpp"

namespace framework {

// Returns the size that `param` crops to, or 0 x 0.
ImageSize CropOf(const caffe::TransformationParameter& param, const FieldChecker& check);

// An error about an image starts like "is 8 x 8 pixels, ...". The caller adds the image's name.
class Transform {
 public:
  // `origin` says where `param` was written. Crops are random in TRAIN.
  Transform(const caffe::TransformationParameter& param, const Origin& origin, caffe::Phase phase, std::uint64_t seed);

  bool crops() const { return crop_.height > 0; }
  ImageSize crop() const { return crop_; }
  // Crops and mirrors in this way, whatever `param` said.
  void Follow(ImageSize crop, bool mirror) {
    crop_ = crop;
    mirror_ = mirror;
  }
  // In TRAIN, cuts the same random parts as another transform with these settings does.
  void FollowRegions(const caffe::RandomResizedCropParameter& regions, Interpolation interpolation) {
    if (random_crop_) regions_ = regions;
    region_interpolation_ = interpolation;
  }
  const Mean& mean() const { return mean_; }
  const std::optional<Resizing>& resizing() const { return resizing_; }

  ImageForm ResizedFormOf(const ImageForm& original) const;
  // Returns an image's shape after the transform. It must be the same for all images of a batch.
  ImageForm FormOf(const ImageForm& original) const;
  Packing PackingOf(const ImageForm& batch) const;

  // Writes an image to its place in a batch that has PackingOf(batch). The random choices depend only on the seed and
  // `position`. Several threads may call it at once.
  Placement Pack(const ImageView& original, std::int64_t position, const ImageForm& batch, float* item) const;

 private:
  // Resizes and filters the image. The result is valid until the same thread calls this again.
  ImageView ResizeAndFilter(const ImageView& view, std::int64_t position) const;
  Placement DrawPlacement(const ImageForm& view, std::int64_t position) const;
  const float* MeanOn(Device device, int channels) const;
  const float* ScalesOn(Device device, int channels) const;

  std::optional<Resizing> resizing_;
  std::optional<caffe::NoiseParameter> noise_;
  std::optional<caffe::RandomResizedCropParameter> regions_;
  Interpolation region_interpolation_ = Interpolation::kLinear;
  std::optional<caffe::ColorJitterParameter> jitter_;
  ImageSize crop_;  // It is 0 x 0 if images are not cropped.
  const char* crop_field_;
  bool random_crop_;
  bool mirror_;
  bool rgb_;
  FlowChannels flow_;
  float scale_;
  std::uint64_t seed_;
  Mean mean_;
  // The mean and the scales in the form that the kernel reads. Only the thread that runs the net uses them.
  std::unique_ptr<Array<float>> mean_array_ = std::make_unique<Array<float>>();
  std::unique_ptr<Array<float>> scale_array_ = std::make_unique<Array<float>>();
};

}  // namespace framework
