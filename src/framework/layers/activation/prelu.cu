#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/activation/prelu.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Channels, Prelu);
INSTANTIATE_TYPED_KERNEL(ChannelSums, PreluGradients);

}  // namespace framework
