// Native layers that take the place of well-known Python modules, where those cannot be imported.
#pragma once

#include <memory>
#include <string_view>

#include "framework/layer.hpp"

namespace framework {

// `why` is the reason that the module cannot be imported, for the log.
using StandIn = std::shared_ptr<Layer> (*)(const caffe::LayerParameter& param, std::string_view why);

// Returns null if no layer stands in for the module that `param` names. It is defined in catalog/.
StandIn FindStandIn(const caffe::LayerParameter& param);

}  // namespace framework
