// NCCL as a transport between GPUs, one for each rank. The library is opened at first use.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include "framework/parallel/transport.hpp"

namespace framework {

// Where the ranks of one job find each other. The process that made it has to live until they have.
using NcclId = std::array<std::byte, 128>;

std::string WhyNoNccl();  // Empty if it can be used. Otherwise the next two throw.
NcclId NewNcclId();       // Does not start CUDA, so the process may still fork.
// On the current GPU. Waits for all the ranks.
std::unique_ptr<Transport> ConnectThroughNccl(const NcclId& id, Ranks ranks);

// Tells the current GPU from every other, on any machine. All zeros in a build without NCCL.
using GpuUuid = std::array<std::byte, 16>;
GpuUuid UuidOfCurrentGpu();

}  // namespace framework
