#include "framework/families/detection/selection.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Jobs, detection::RunNms);
INSTANTIATE_KERNEL(Jobs, detection::KeepBest);
INSTANTIATE_KERNEL(Indices, detection::WriteDetections);

}  // namespace framework
