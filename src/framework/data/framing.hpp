// Chooses what an SSD sees of a picture: its place on a larger canvas, and a window on that. Liu et al., 2016.
#pragma once

#include <optional>
#include <vector>

#include "caffe.pb.h"
#include "framework/core/random.hpp"
#include "framework/data/resizing.hpp"
#include "framework/detection/detection.hpp"
#include "framework/io/field_checker.hpp"

namespace framework {

class Framing {
 public:
  // From the layer's transform_param and annotated_data_param.
  Framing(const caffe::LayerParameter& layer, const FieldChecker& check);

  // The region to cut out, which may overhang the picture. Moves the boxes into it. It takes a bounded number of
  // draws, whatever the boxes.
  Region Choose(ImageSize picture, RandomStream& random, std::vector<TrueBox>& boxes) const;

  // Expresses the boxes in fractions of the window, and cuts them to it. Drops those that fail the emit_constraint or
  // have no area left.
  void Project(const Box& window, std::vector<TrueBox>& boxes) const;

 private:
  Region Expand(ImageSize picture, RandomStream& random, std::vector<TrueBox>& boxes) const;
  std::optional<Box> Sample(RandomStream& random, const std::vector<TrueBox>& boxes) const;
  bool Emits(const Box& box, const Box& window) const;

  caffe::TransformationParameter transform_;
  caffe::AnnotatedDataParameter sampling_;
};

// In fractions of a picture of that size.
Box FractionsOf(const Region& region, ImageSize picture);

}  // namespace framework
