// A distort_param: random changes of colour.
#pragma once

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework::detection {

void CheckDistortion(const caffe::DistortionParameter& param, const FieldChecker& check);
// A grey image gets brightness and contrast only.
void Distort(const caffe::DistortionParameter& param, RandomStream& random, Image& image);

// From `low` up to `high`.
inline float UniformBetween(float low, float high, RandomStream& random) {
  return low + (high - low) * random.Uniform();
}

}  // namespace framework::detection
