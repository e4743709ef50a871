// A data layer's transform_param. Decoding threads resize and filter each image if they are asked to, and crop it
// into its batch, still as bytes. The device that the net runs on then mirrors it, subtracts the mean and scales.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "framework/data/item_source.hpp"
#include "framework/data/mean.hpp"
#include "framework/data/resizing.hpp"
#include "framework/data/transform_kernel.hpp"
#include "framework/io/image/image_view.hpp"
#include "framework/kit/array.hpp"

namespace framework {

// Errors about an image lack their subject, as in "is 8 x 8 pixels, ...": the caller knows its name.
class Transform {
 public:
  // `origin` is that of `param`. Crops are random in TRAIN.
  Transform(const caffe::TransformationParameter& param, const Origin& origin, caffe::Phase phase, std::uint64_t seed);

  bool crops() const { return crop_.height > 0; }
  const std::optional<Resizing>& resizing() const { return resizing_; }

  // What an image becomes. All those of a batch have to agree with its first.
  ImageForm FormOf(const ImageForm& original) const;
  Packing PackingOf(const ImageForm& batch) const;

  // Writes an image to its place in a batch that has PackingOf(batch). All that is random follows from the seed
  // and `position` alone. Several threads may call it at once.
  Placement Pack(const ImageView& original, std::int64_t position, const ImageForm& batch, float* item) const;

 private:
  ImageView Prepare(const ImageView& image, std::int64_t position) const;  // Valid until the thread's next call.
  Placement Place(const ImageForm& image, std::int64_t position) const;
  const float* MeanOn(Device device, int channels) const;

  std::optional<Resizing> resizing_;
  std::optional<caffe::NoiseParameter> noise_;
  ImageSize crop_;  // 0 x 0 for none.
  const char* crop_field_;
  bool random_crop_;
  bool mirror_;
  float scale_;
  std::uint64_t seed_;
  Mean mean_;
  // As the kernel reads it. Only the thread that runs the net touches it.
  std::unique_ptr<Array<float>> mean_array_ = std::make_unique<Array<float>>();
};

}  // namespace framework
