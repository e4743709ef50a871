#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/filler_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, RandomFill);
INSTANTIATE_KERNEL(Lines, NormalizeSum);
INSTANTIATE_KERNEL(Indices, BilinearFill);

}  // namespace framework
