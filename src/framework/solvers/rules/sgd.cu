#include "framework/gpu/loops.cuh"
#include "framework/solvers/rules/sgd.hpp"
#include "framework/solvers/update_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, Update<Sgd>);

}  // namespace framework
