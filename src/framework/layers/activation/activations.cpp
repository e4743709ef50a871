// Registers a layer for each function in kit/activations/.
#include "framework/kit/activation_layer.hpp"

namespace framework {
namespace {

#define REGISTER_ACTIVATION(Function, name)                       \
  using Function##Layer = ActivationLayer<activations::Function>; \
  REGISTER_LAYER(activations::Function::kLayerType, Function##Layer);
FRAMEWORK_ACTIVATIONS(REGISTER_ACTIVATION)

}  // namespace
}  // namespace framework
