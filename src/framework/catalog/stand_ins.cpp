#include "framework/layers/python/stand_ins.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <array>

namespace framework {
namespace {

// The layers of py-faster-rcnn and py-R-FCN are written in Python 2 and Cython. Other projects have modules of the same
// names that do something else, and those have other numbers of bottoms and tops.
struct Module {
  std::string_view name;
  std::string_view layer;
  int bottoms;
  int least_tops;
  int most_tops;
  const char* native_type;
};

constexpr std::array kModules = {
    Module{"roi_data_layer.layer", "RoIDataLayer", 0, 3, 3, "RoIData"},
    Module{"rpn.anchor_target_layer", "AnchorTargetLayer", 4, 4, 4, "AnchorTarget"},
    Module{"rpn.proposal_layer", "ProposalLayer", 3, 1, 2, "Proposal"},
    Module{"rpn.proposal_target_layer", "ProposalTargetLayer", 2, 5, 5, "ProposalTarget"},
};

const Module* FindModule(const caffe::LayerParameter& param) {
  const auto* found = std::ranges::find_if(kModules, [&](const Module& module) {
    return param.python_param().module() == module.name && param.python_param().layer() == module.layer &&
           param.bottom_size() == module.bottoms && param.top_size() >= module.least_tops &&
           param.top_size() <= module.most_tops;
  });
  return found == kModules.end() ? nullptr : found;
}

std::shared_ptr<Layer> CreateNative(const caffe::LayerParameter& param, std::string_view why) {
  caffe::LayerParameter native = param;
  native.set_type(FindModule(param)->native_type);
  LOG(INFO) << "Layer \"" << param.name() << "\" runs as the native " << native.type() << " layer, because "
            << param.python_param().module() << " cannot be imported: " << why;
  return CreateLayer(native);
}

}  // namespace

StandIn FindStandIn(const caffe::LayerParameter& param) {
  return FindModule(param) != nullptr ? CreateNative : nullptr;
}

}  // namespace framework
