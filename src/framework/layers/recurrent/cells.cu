#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/recurrent/cells.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, CarryState);
INSTANTIATE_KERNEL(Indices, TanhStep);
INSTANTIATE_KERNEL(Indices, TanhStepGradient);
INSTANTIATE_KERNEL(Indices, LstmStep);
INSTANTIATE_KERNEL(Indices, LstmStepGradient);

}  // namespace framework
