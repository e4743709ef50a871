#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/activation/dropout.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Elements, DropElements);

}  // namespace framework
