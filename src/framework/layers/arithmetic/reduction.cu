#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/arithmetic/reduction.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, Total<ReductionTerms>);
INSTANTIATE_KERNEL(Channels, ReductionGradient);

}  // namespace framework
