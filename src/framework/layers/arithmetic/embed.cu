#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/arithmetic/embed.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, LookUpRows);
INSTANTIATE_KERNEL(Indices, ListLookups);
INSTANTIATE_KERNEL(Indices, MergeLookups);
INSTANTIATE_KERNEL(Indices, AddRowGradients);

}  // namespace framework
