#include "framework/compute/epilogue_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Channels, ApplyEpilogue, activations::Relu);
INSTANTIATE_TYPED_KERNEL(Channels, ApplyEpilogue, Activation);
INSTANTIATE_TYPED_KERNEL(ChannelSums, EpilogueGradient, activations::Relu);
INSTANTIATE_TYPED_KERNEL(ChannelSums, EpilogueGradient, Activation);

}  // namespace framework
