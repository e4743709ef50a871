// The random resized crop and the colour jitter of a transform_param.
#pragma once

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework {

// `check` is that of the transform_param.
void CheckAugmentation(const caffe::TransformationParameter& param, const FieldChecker& check);

// Draws an area evenly, and a ratio of sides evenly in its logarithm, from those that fit into the image (Szegedy et
// al., 2015). If none does, the part spans the image's shorter side.
Region DrawRegion(const caffe::RandomResizedCropParameter& param, ImageSize image, RandomStream& random);

// Contrast is taken about the image's mean grey, and saturation about each pixel's. Alpha stays as it is.
void JitterColours(const caffe::ColorJitterParameter& param, RandomStream& random, Image& image);

}  // namespace framework
