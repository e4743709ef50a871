#include "framework/gpu/loops.cuh"
#include "framework/layers/activation/functions.hpp"
#include "framework/layers/activation/prelu.hpp"

namespace framework {

INSTANTIATE_ELEMENTWISE(Sigmoid);
INSTANTIATE_ELEMENTWISE(Tanh);
INSTANTIATE_ELEMENTWISE(Elu);
INSTANTIATE_ELEMENTWISE(Swish);
INSTANTIATE_ELEMENTWISE(Mish);
INSTANTIATE_ELEMENTWISE(Softplus);
INSTANTIATE_ELEMENTWISE(Clip);
INSTANTIATE_ELEMENTWISE(Relu6);
INSTANTIATE_ELEMENTWISE(Magnitude);
INSTANTIATE_ELEMENTWISE(Threshold);
INSTANTIATE_ELEMENTWISE(Power);
INSTANTIATE_ELEMENTWISE(Exponential);
INSTANTIATE_ELEMENTWISE(Logarithm);
INSTANTIATE_TYPED_KERNEL(Channels, Prelu);
INSTANTIATE_TYPED_KERNEL(ChannelSums, PreluGradients);

}  // namespace framework
