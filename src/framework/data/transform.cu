#include "framework/data/transform_kernel.hpp"
#include "framework/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Images, UnpackPictures<std::uint8_t>);
INSTANTIATE_KERNEL(Images, UnpackPictures<float>);

}  // namespace framework
