// Applies the random changes of colour that a distort_param describes.
#pragma once

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework::detection {

void CheckDistortion(const caffe::DistortionParameter& param, const FieldChecker& check);
// In a grey image, only the brightness and contrast change.
void Distort(const caffe::DistortionParameter& param, RandomStream& random, Image& image);

// Draws a number uniformly from `low` up to `high`.
inline float UniformBetween(float low, float high, RandomStream& random) {
  return low + (high - low) * random.Uniform();
}

}  // namespace framework::detection
