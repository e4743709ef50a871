// Lets the native Proposal layer stand in for that of py-faster-rcnn, which is written in Python 2 and Cython.
#pragma once

#include <memory>
#include <string_view>

#include "framework/layer.hpp"

namespace framework::detection {

bool IsPythonProposal(const caffe::LayerParameter& param);
// Returns a Proposal layer that reads its settings from param_str. It logs the substitution, with `why` as the reason
// that the module cannot be imported.
std::shared_ptr<Layer> StandInForPythonProposal(const caffe::LayerParameter& param, std::string_view why);

}  // namespace framework::detection
