#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/arithmetic/argmax.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, FindTopK);

}  // namespace framework
