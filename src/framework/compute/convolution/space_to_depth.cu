#include "framework/compute/convolution/space_to_depth_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, PackBlocks);
INSTANTIATE_TYPED_KERNEL(Indices, UnpackBlocks);

}  // namespace framework
