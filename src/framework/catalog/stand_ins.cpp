#include "framework/layers/python/stand_ins.hpp"

#include "framework/families/detection/layers/proposal.hpp"

namespace framework {

StandIn FindStandIn(const caffe::LayerParameter& param) {
  return detection::IsPythonProposal(param) ? detection::StandInForPythonProposal : nullptr;
}

}  // namespace framework
