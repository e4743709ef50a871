#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/activation/softmax.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, Softmax);
INSTANTIATE_KERNEL(Lines, SoftmaxGradient);

}  // namespace framework
