#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/loss/softmax_with_loss.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, Total<SoftmaxLossTerms>);
INSTANTIATE_KERNEL(Indices, SoftmaxLossByPosition);
INSTANTIATE_KERNEL(Lines, SoftmaxLossGradient);

}  // namespace framework
