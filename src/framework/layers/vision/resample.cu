#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/vision/resample.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, ResampleMaps, NearestRule);
INSTANTIATE_TYPED_KERNEL(Images, ResampleMaps, LinearRule);
INSTANTIATE_KERNEL(Lines, Unpool);

}  // namespace framework
