#include "framework/gpu/loops.cuh"
#include "framework/layers/activation/relu.hpp"

namespace framework {

INSTANTIATE_ELEMENTWISE(Relu);

}  // namespace framework
