#include "framework/compute/convolution/depthwise_strips.hpp"
#include "framework/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Indices, GatherTaps);
INSTANTIATE_TYPED_KERNEL(Images, FilterChannels, true);
INSTANTIATE_TYPED_KERNEL(Images, FilterChannels, false);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, true, 1);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, true, 2);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, false, 1);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, false, 2);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, 1, ByPixels);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, 1, ByStrips<1>);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, 1, ByStrips<2>);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, kWide, ByPixels);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, kWide, ByStrips<1>);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, kWide, ByStrips<2>);
INSTANTIATE_KERNEL(ChannelSums, FinishFilterGradient);

}  // namespace framework
