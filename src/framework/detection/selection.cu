#include "framework/detection/selection.hpp"
#include "framework/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Jobs, Suppress);
INSTANTIATE_KERNEL(Jobs, KeepBest);
INSTANTIATE_KERNEL(Indices, WriteDetections);

}  // namespace framework
