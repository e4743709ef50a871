// Applies the filters of a noise_param, such as blur and histogram equalisation, to an image.
#pragma once

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework {

void CheckNoise(const caffe::NoiseParameter& param, const FieldChecker& check);
// The caller adds the image's name to an error.
void AddNoise(const caffe::NoiseParameter& param, RandomStream& random, Image& image);

}  // namespace framework
