#include "framework/compute/epilogue_kernels.hpp"
#include "framework/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Channels, ApplyEpilogue);
INSTANTIATE_TYPED_KERNEL(ChannelSums, RectifyGradient);

}  // namespace framework
