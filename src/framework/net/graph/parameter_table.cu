#include "framework/kit/gpu/loops.cuh"
#include "framework/net/graph/parameter_table.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, ClearGradients);

}  // namespace framework
