#include "framework/compute/convolution/depthwise_strips.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Indices, GatherTaps);
INSTANTIATE_TYPED_KERNEL(Images, FilterChannels, true, activations::Relu);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, true, activations::Relu, 1);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, true, activations::Relu, 2);
INSTANTIATE_TYPED_KERNEL(Images, FilterChannels, true, Activation);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, true, Activation, 1);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, true, Activation, 2);
INSTANTIATE_TYPED_KERNEL(Images, FilterChannels, false, activations::Relu);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, false, activations::Relu, 1);
INSTANTIATE_TYPED_KERNEL(Images, FilterStrips, false, activations::Relu, 2);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, 1, ByPixels);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, 1, ByStrips<1>);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, 1, ByStrips<2>);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, kWide, ByPixels);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, kWide, ByStrips<1>);
INSTANTIATE_TYPED_KERNEL(Indices, PartialFilterGradient, kWide, ByStrips<2>);
INSTANTIATE_KERNEL(ChannelSums, FinishFilterGradient);

}  // namespace framework
