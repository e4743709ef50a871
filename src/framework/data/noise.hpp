// A noise_param: filters that every image goes through.
#pragma once

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/random.hpp"

namespace framework {

void CheckNoise(const caffe::NoiseParameter& param, const FieldChecker& check);
// Errors lack their subject.
void AddNoise(const caffe::NoiseParameter& param, RandomStream& random, Image& image);

}  // namespace framework
