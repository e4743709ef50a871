// Resizes and pads images as a resize_param says.
#pragma once

#include <optional>
#include <string_view>

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework {

// The caller adds the image's name to an error.
class Resizing {
 public:
  Resizing(caffe::ResizeParameter param, const FieldChecker& check);

  bool follows_image() const { return param_.resize_mode() == caffe::ResizeParameter::FIT_SMALL_SIZE; }
  ImageSize ResultFor(ImageSize image) const;
  // The fractions of the result's height and width that are not padding. The padding is equal on both sides.
  struct Fractions {
    float height = 1;
    float width = 1;
  };
  Fractions UnpaddedFractions(ImageSize image) const;
  // Returns height_scale and width_scale, if boxes are to be normalised by those rather than by the image's size.
  std::optional<ImageSize> box_unit() const;

  // Resizes with a random one of the interp_mode entries. `to` must be a different image from `from`.
  void Apply(const Image& from, RandomStream& random, Image& to) const;

 private:
  bool pads() const { return param_.resize_mode() == caffe::ResizeParameter::FIT_LARGE_SIZE_AND_PAD; }
  ImageSize target_size() const { return {static_cast<int>(param_.height()), static_cast<int>(param_.width())}; }
  ImageSize BeforePadding(ImageSize image) const;

  caffe::ResizeParameter param_;
};

// Throws unless a field's values are one for each channel, one for all, or none.
void CheckColour(std::string_view field, int values, int channels);

}  // namespace framework
