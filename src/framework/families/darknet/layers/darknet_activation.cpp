// DarknetActivation applies one of Darknet's rarer activations to each element. It is not fused with other layers.
#include "framework/families/darknet/layers/darknet_activation.hpp"

#include "framework/kit/activation_layer.hpp"

namespace framework::darknet {
namespace {

using DarknetActivationLayer = ActivationLayer<RareFunction>;
REGISTER_LAYER("DarknetActivation", DarknetActivationLayer);

}  // namespace
}  // namespace framework::darknet
