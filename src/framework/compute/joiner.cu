#include "framework/compute/joiner.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Indices, MoveParts, 1);
INSTANTIATE_TYPED_KERNEL(Indices, MoveParts, kWide);

}  // namespace framework
