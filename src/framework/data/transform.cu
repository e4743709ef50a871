#include "framework/data/transform_kernel.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Images, UnpackImages<std::uint8_t>);
INSTANTIATE_KERNEL(Images, UnpackImages<float>);

}  // namespace framework
