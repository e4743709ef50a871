// What a resize_param does to an image.
#pragma once

#include <optional>
#include <string_view>

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework {

// Errors about an image lack their subject.
class Resizing {
 public:
  Resizing(caffe::ResizeParameter param, const FieldChecker& check);

  bool follows_image() const { return param_.resize_mode() == caffe::ResizeParameter::FIT_SMALL_SIZE; }
  ImageSize ResultFor(ImageSize image) const;
  // The shares of the result's height and width that are not padding, which lies evenly on both sides.
  struct Shares {
    float height = 1;
    float width = 1;
  };
  Shares UnpaddedShares(ImageSize image) const;
  // The size that boxes are fractions of, if it is not the image's.
  std::optional<ImageSize> box_unit() const;

  // Draws the method of interpolation. `to` is another image than `from`.
  void Apply(const Image& from, RandomStream& random, Image& to) const;

 private:
  bool pads() const { return param_.resize_mode() == caffe::ResizeParameter::FIT_LARGE_SIZE_AND_PAD; }
  ImageSize stated() const { return {static_cast<int>(param_.height()), static_cast<int>(param_.width())}; }
  ImageSize BeforePadding(ImageSize image) const;

  caffe::ResizeParameter param_;
};

// Throws unless a field's values are one for each channel, one for all, or none.
void CheckColour(std::string_view field, int values, int channels);

}  // namespace framework
