#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/arithmetic/eltwise.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Elements, RunningMaximum);
INSTANTIATE_TYPED_KERNEL(Elements, MaximumGradient);

}  // namespace framework
