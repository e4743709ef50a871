// Fillers, which give parameters their initial values and DummyData its data.
#pragma once

#include <cstdint>

#include "caffe.pb.h"
#include "framework/blob.hpp"

namespace framework {

// Throws if the filler's fields are invalid, or do not suit a blob of this shape.
void CheckFiller(const caffe::FillerParameter& filler, const Shape& shape);

// Fills a plain fp32 blob. The values depend on `seed` and `stream`, and not on the device.
void Fill(Device device, const caffe::FillerParameter& filler, std::uint64_t seed, std::uint64_t stream, Blob& blob);

// Returns a constant filler, as the default for a parameter that should not start at zero.
caffe::FillerParameter ConstantFiller(float value);

}  // namespace framework
