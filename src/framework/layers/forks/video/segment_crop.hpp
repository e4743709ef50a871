// The crops with which temporal segment networks train (Wang et al., 2016).
#pragma once

#include "caffe.pb.h"
#include "framework/image.hpp"
#include "framework/kit/random.hpp"

namespace framework {

// Draws the part of a frame that is to be resized to `target`, by the fields `multi_scale` and `fix_crop`.
Region DrawSegmentCrop(const caffe::TransformationParameter& fields, ImageSize frame, ImageSize target,
                       RandomStream& random);

}  // namespace framework
