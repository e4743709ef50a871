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

std::string WhyNoNccl();  // Returns an empty string if NCCL can be used. Otherwise the next two throw.
NcclId NewNcclId();       // Does not start CUDA, so the process may still fork.
// Connects the current GPU, and waits for all the ranks.
std::unique_ptr<Transport> ConnectThroughNccl(const NcclId& id, Ranks ranks);

// A UUID tells a GPU from every other, on any machine. It is all zeros in a build without NCCL.
using GpuUuid = std::array<std::byte, 16>;
GpuUuid UuidOfCurrentGpu();

}  // namespace framework
