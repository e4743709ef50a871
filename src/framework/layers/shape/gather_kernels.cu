#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/shape/gather_kernels.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Indices, RepeatBlocks);
INSTANTIATE_TYPED_KERNEL(Indices, AddRepeats);
INSTANTIATE_TYPED_KERNEL(Indices, CopyOverlap);
INSTANTIATE_TYPED_KERNEL(Indices, CopyStrided, float);
INSTANTIATE_TYPED_KERNEL(Indices, CopyStrided, BFloat16);
INSTANTIATE_KERNEL(Indices, AdmitRows);
INSTANTIATE_KERNEL(Indices, GatherRows);
INSTANTIATE_KERNEL(Indices, ScatterRows);

}  // namespace framework
