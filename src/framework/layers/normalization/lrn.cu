#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/normalization/lrn.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, Lrn);
INSTANTIATE_TYPED_KERNEL(Images, LrnCrossTerms);
INSTANTIATE_TYPED_KERNEL(Images, LrnGradient);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrn, 1);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrn, 2);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrn, 3);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrn, 4);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrnGradient, 1);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrnGradient, 2);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrnGradient, 3);
INSTANTIATE_TYPED_KERNEL(Indices, PackedLrnGradient, 4);

}  // namespace framework
