// Applies the upgrades of a net in order.
#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

// Old nets listed BatchNorm's three statistics as parameters, to keep solvers from updating them.
void FreezeBatchNormStatistics(NetDefinition& net) {
  for (caffe::LayerParameter& layer : *net.param.mutable_layer()) {
    if (layer.type() != "BatchNorm" || layer.param_size() != 3) continue;
    for (caffe::ParamSpec& spec : *layer.mutable_param()) {
      spec.set_lr_mult(0);
      spec.set_decay_mult(0);
    }
  }
}

}  // namespace

void Upgrade(NetDefinition& net) {
  UpgradeV0Layers(net);
  UpgradeTransformFields(net);
  UpgradeV1Layers(net);
  UpgradeInputs(net);
  InferForkMeanings(net);
  RespellForkLayers(net);
  WorkOutCrops(net);
  InferDetectorSettings(net);
  FreezeBatchNormStatistics(net);
}

}  // namespace framework
