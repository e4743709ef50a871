#include "framework/compute/columns.hpp"
#include "framework/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, ImageToColumns);
INSTANTIATE_KERNEL(Indices, ColumnsToImage);

}  // namespace framework
