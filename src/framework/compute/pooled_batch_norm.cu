#include "framework/compute/pooled_batch_norm_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, PoolBySignOfScale, 2);
INSTANTIATE_TYPED_KERNEL(Images, PoolBySignOfScale, 3);
INSTANTIATE_KERNEL(Indices, GatherGradientTerms);
INSTANTIATE_TYPED_KERNEL(Images, NormalizePooledGradient, 2);
INSTANTIATE_TYPED_KERNEL(Images, NormalizePooledGradient, 3);

}  // namespace framework
