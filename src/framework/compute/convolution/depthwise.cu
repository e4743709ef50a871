#include "framework/compute/convolution/depthwise_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, GatherTaps);
INSTANTIATE_TYPED_KERNEL(Images, FilterChannels, true);
INSTANTIATE_TYPED_KERNEL(Images, FilterChannels, false);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, 1);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, kWide);
INSTANTIATE_KERNEL(ChannelSums, FinishFilterGradient);

}  // namespace framework
