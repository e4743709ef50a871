#include "framework/gpu/loops.cuh"
#include "framework/layers/vision/folding_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, FoldNormalization);

}  // namespace framework
