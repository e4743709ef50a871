// The layer that a net inserts wherever a top has several consumers.
#pragma once

#include <string>

#include "caffe.pb.h"

namespace framework {

// The message of a Split that has no tops yet.
caffe::LayerParameter DeclareSplit(const std::string& name, const std::string& bottom, caffe::Phase phase);

}  // namespace framework
