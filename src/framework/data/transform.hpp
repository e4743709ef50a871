// A data layer's transform_param. Decoding threads crop each picture into its batch, still as bytes. The device that
// the net runs on then mirrors it, subtracts the mean and scales.
#pragma once

#include <cstdint>
#include <memory>

#include "framework/buffer.hpp"
#include "framework/data/item_source.hpp"
#include "framework/data/mean.hpp"
#include "framework/data/transform_kernel.hpp"
#include "framework/io/image/picture.hpp"

namespace framework {

// Errors about a picture lack their subject, as in "is 8 x 8 pixels, ...": the caller knows its name.
class Transform {
 public:
  // `origin` is that of `param`. Crops are random in TRAIN.
  Transform(const caffe::TransformationParameter& param, const Origin& origin, caffe::Phase phase, std::uint64_t seed);

  bool crops() const { return crop_size_ > 0; }

  // What a picture becomes. All those of a batch have to agree with its first.
  PictureForm FormOf(const PictureForm& picture) const;
  Packing PackingOf(const PictureForm& batch) const;

  // Writes a picture to its place in a batch that has PackingOf(batch). The crop and the mirroring follow from the seed
  // and `position` alone. Several threads may call it at once.
  Placement Pack(const Picture& picture, std::int64_t position, const PictureForm& batch, float* item) const;

 private:
  Placement Place(const PictureForm& picture, std::int64_t position) const;
  const float* MeanOn(Device device, int channels) const;

  std::int64_t crop_size_;
  bool random_crop_;
  bool mirror_;
  float scale_;
  std::uint64_t seed_;
  Mean mean_;
  // As the kernel reads it. Only the thread that runs the net touches it.
  std::unique_ptr<Array<float>> mean_array_ = std::make_unique<Array<float>>();
};

}  // namespace framework
