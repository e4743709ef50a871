#include "framework/gpu/loops.cuh"
#include "framework/solvers/update_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, Total<ClipTerms>);

}  // namespace framework
