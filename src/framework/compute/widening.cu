#include "framework/compute/widening_kernels.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, ChannelMeans<BFloat16, float>);
INSTANTIATE_KERNEL(Lines, FoldBatchMoments);
INSTANTIATE_KERNEL(Lines, WideningParameterGradients);
INSTANTIATE_KERNEL(Lines, WideningInputOffset);

}  // namespace framework
