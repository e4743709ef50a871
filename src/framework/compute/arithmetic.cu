#include "framework/kit/arithmetic.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Elements, SetAll);
INSTANTIATE_TYPED_KERNEL(Elements, WeightedSum);
INSTANTIATE_TYPED_KERNEL(Elements, SumOfArrays);
INSTANTIATE_TYPED_KERNEL(Elements, Product);
INSTANTIATE_TYPED_KERNEL(Channels, ScaleAndShift);
INSTANTIATE_TYPED_KERNEL(ChannelSums, ScaleAndShiftGradients);
INSTANTIATE_TYPED_KERNEL(ChannelSums, ScaleAndShiftBackward);

}  // namespace framework
