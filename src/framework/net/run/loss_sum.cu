#include "framework/kit/gpu/loops.cuh"
#include "framework/net/run/loss_sum_kernels.hpp"

namespace framework {

#define INSTANTIATE_FOR_TYPE(T, ...) INSTANTIATE_KERNEL(ChannelSums, Total<LossTerms<T>>);
FRAMEWORK_ELEMENT_TYPES(INSTANTIATE_FOR_TYPE, )

}  // namespace framework
