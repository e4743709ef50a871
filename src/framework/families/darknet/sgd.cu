#include "framework/families/darknet/sgd_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"
#include "framework/solvers/update_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, Update<darknet::Sgd>);

}  // namespace framework
