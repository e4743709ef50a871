// Lets the net insert a Split layer without naming its type.
#pragma once

#include <string>

#include "caffe.pb.h"
#include "framework/layer.hpp"

namespace framework {

// Returns the definition of a Split layer that has no tops yet.
caffe::LayerParameter DeclareSplit(const std::string& name, const std::string& bottom, caffe::Phase phase);

bool IsSplit(const Layer& layer);

}  // namespace framework
