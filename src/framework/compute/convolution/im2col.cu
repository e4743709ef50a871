#include "framework/compute/convolution/im2col_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, Im2col);
INSTANTIATE_KERNEL(Indices, Col2im);

}  // namespace framework
