#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/loss/accuracy.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, CheckTopK);
INSTANTIATE_KERNEL(ChannelSums, Total<AccuracyTerms>);

}  // namespace framework
