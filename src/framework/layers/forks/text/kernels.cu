#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/forks/text/ctc_kernels.hpp"
#include "framework/layers/forks/text/dense_block.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, LogSumOfExponentials);
INSTANTIATE_KERNEL(Indices, SpellStates);
INSTANTIATE_KERNEL(Jobs, SumPaths);
INSTANTIATE_KERNEL(ChannelSums, Total<CtcTerms>);
INSTANTIATE_KERNEL(Indices, CtcSoftmaxGradient);
INSTANTIATE_KERNEL(Indices, CtcPathGradient);
INSTANTIATE_KERNEL(Indices, CopyRuns);
INSTANTIATE_KERNEL(Indices, TurnFilters);

}  // namespace framework
