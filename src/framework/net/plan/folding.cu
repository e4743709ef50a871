#include "framework/kit/gpu/loops.cuh"
#include "framework/net/plan/folding_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, FoldNormalization);

}  // namespace framework
