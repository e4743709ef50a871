#include "framework/families/darknet/data/recolour.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, darknet::Recolour);

}  // namespace framework
