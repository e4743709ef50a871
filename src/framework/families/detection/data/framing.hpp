// Chooses what an SSD sees of an image: its place on a larger canvas, and a window on that. Liu et al., 2016.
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
  // From the layer's transform_param and annotated_data_param.
  Framing(const caffe::LayerParameter& layer, const FieldChecker& check);

  // The region to cut out, which may overhang the image. Moves the boxes into it. It takes a bounded number of
  // draws, whatever the boxes.
  Region Choose(ImageSize image, RandomStream& random, std::vector<GroundTruth>& boxes) const;

  // Expresses the boxes in fractions of the window, and cuts them to it. Drops those that fail the emit_constraint or
  // have no area left.
  void Project(const Box& window, std::vector<GroundTruth>& boxes) const;

 private:
  Region Expand(ImageSize image, RandomStream& random, std::vector<GroundTruth>& boxes) const;
  std::optional<Box> Sample(RandomStream& random, const std::vector<GroundTruth>& boxes) const;
  bool Emits(const Box& box, const Box& window) const;

  caffe::TransformationParameter transform_;
  caffe::AnnotatedDataParameter sampling_;
};

// In fractions of an image of that size.
Box FractionsOf(const Region& region, ImageSize image);

// The part of a resized image that is not padding.
inline Box UnpaddedPart(const Resizing& resizing, ImageSize original) {
  const auto [height, width] = resizing.UnpaddedShares(original);
  return Box::Around(0.5F, 0.5F, width, height);
}

}  // namespace framework::detection
