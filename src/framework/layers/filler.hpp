// Initial values for parameters, and made-up data.
#pragma once

#include <cstdint>

#include "caffe.pb.h"
#include "framework/blob.hpp"

namespace framework {

// Throws if the filler is wrong in itself, or for a blob of this shape.
void CheckFiller(const caffe::FillerParameter& filler, const Shape& shape);

// Fills a plain fp32 blob. The values follow from `seed` and `stream`, whichever the device.
void Fill(Device device, const caffe::FillerParameter& filler, std::uint64_t seed, std::uint64_t stream, Blob& blob);

// A constant filler, for parameters that do not start at zero when the prototxt names none.
caffe::FillerParameter ConstantFiller(float value);

}  // namespace framework
