#include "framework/compute/status.hpp"
#include "framework/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, Total<LossTerms<float>>);
INSTANTIATE_KERNEL(ChannelSums, Total<LossTerms<BFloat16>>);

}  // namespace framework
