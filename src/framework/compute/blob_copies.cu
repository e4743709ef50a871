#include "framework/compute/blob_copies.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, CopyArrays);

}  // namespace framework
