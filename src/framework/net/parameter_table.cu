#include "framework/gpu/loops.cuh"
#include "framework/net/parameter_table.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, ClearGradients);

}  // namespace framework
