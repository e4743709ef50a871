#include "framework/compute/channel_mover.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, GatherChannels<std::uint16_t>);
INSTANTIATE_KERNEL(Indices, GatherChannels<std::uint32_t>);

}  // namespace framework
