// The native Proposal layer in the place of py-faster-rcnn's, which is written in Python 2 and Cython.
#pragma once

#include <memory>
#include <string_view>

#include "framework/layer.hpp"

namespace framework::detection {

bool IsPythonProposal(const caffe::LayerParameter& param);
// A layer that reads its settings from param_str. Logs that it stands in, and `why` the module is of no use.
std::shared_ptr<Layer> StandInForPythonProposal(const caffe::LayerParameter& param, std::string_view why);

}  // namespace framework::detection
