#include "framework/kit/activation.hpp"
#include "framework/kit/activation_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

#define INSTANTIATE_ACTIVATION(Function, name)                              \
  INSTANTIATE_TYPED_KERNEL(Elements, ApplyFunction, activations::Function); \
  INSTANTIATE_TYPED_KERNEL(Elements, ApplyDerivative, activations::Function);
FRAMEWORK_ACTIVATIONS(INSTANTIATE_ACTIVATION)

}  // namespace framework
