#include "framework/gpu/loops.cuh"
#include "framework/layers/normalization/lrn.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, Lrn);
INSTANTIATE_TYPED_KERNEL(Images, LrnPulls);
INSTANTIATE_TYPED_KERNEL(Images, LrnGradient);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrn, kShortReach);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrn, kLongReach);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrnGradient, kShortReach);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrnGradient, kLongReach);

}  // namespace framework
