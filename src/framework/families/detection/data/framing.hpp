// SSD's random expansion and cropping (Liu et al., 2016). It places an image on a larger canvas, and samples a window.
#pragma once

#include <optional>
#include <vector>

#include "caffe.pb.h"
#include "framework/data/resizing.hpp"
#include "framework/families/detection/detection.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework::detection {

class Framing {
 public:
  // Reads the layer's transform_param and annotated_data_param.
  Framing(const caffe::LayerParameter& layer, const FieldChecker& check);

  // Returns the region to crop, which may extend beyond the image, and makes the boxes relative to it. The number of
  // random draws is bounded, whatever the boxes are.
  Region Choose(ImageSize image, RandomStream& random, std::vector<GroundTruth>& boxes) const;

  // Expresses the boxes in fractions of the window, and clips them to it. Drops the boxes that fail the emit_constraint
  // or have no area left.
  void Project(const Box& window, std::vector<GroundTruth>& boxes) const;

 private:
  Region Expand(ImageSize image, RandomStream& random, std::vector<GroundTruth>& boxes) const;
  std::optional<Box> Sample(RandomStream& random, const std::vector<GroundTruth>& boxes) const;
  bool Emits(const Box& box, const Box& window) const;

  caffe::TransformationParameter transform_;
  caffe::AnnotatedDataParameter sampling_;
};

// Converts a region from pixels to fractions of the image's size.
Box FractionsOf(const Region& region, ImageSize image);

// Returns the part of a resized image that is not padding.
inline Box UnpaddedPart(const Resizing& resizing, ImageSize original) {
  const auto [height, width] = resizing.UnpaddedFractions(original);
  return Box::Around(0.5F, 0.5F, width, height);
}

}  // namespace framework::detection
