// Routines that the CPU does best in another way than the portable kernel does. Each gives the same values.
#pragma once

#include <cstdint>
#include <span>

#include "framework/compute/channel_mover.hpp"
#include "framework/compute/joiner.hpp"
#include "framework/compute/pooling_kernels.hpp"

namespace framework::cpu {

// Does MaxPool's work on channels-last images, a vector of channels at a time. Returns false if they do not suit it.
bool FindMaxima(const PoolingGeometry& geometry, const float* x, float* y, std::uint8_t* chosen);

// Does MoveParts' work, a row of a part at a time. `width` is that of the whole.
void MoveParts(std::span<const JoinedPart> parts, float* whole, std::int64_t rows, std::int64_t width, bool to_whole);

// Does GatherChannels' work, a pixel at a time.
void GatherChannels(std::span<const ChannelSource> sources, std::int64_t pixels, float* to);

}  // namespace framework::cpu
