#include "framework/compute/convolution/im2col.hpp"
#include "framework/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, Im2col);
INSTANTIATE_KERNEL(Indices, Col2im);

}  // namespace framework
