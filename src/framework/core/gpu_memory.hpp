// What core/ needs from a GPU. gpu/ implements it, with or without CUDA.
#pragma once

#include <cstddef>

#include "framework/format.hpp"

namespace framework::gpu {

// Allocates on the current GPU, aligned to 256 bytes. Throws an Error if there is not enough memory.
void* Allocate(std::size_t bytes);
void Free(void* address, std::size_t bytes) noexcept;
std::size_t BytesHeld();
std::size_t BytesAvailable();  // Returns how much more can be allocated, within the memory limit.

// These are ordered with all other work on the compute stream. The host array is free for reuse when they return.
void Zero(void* address, std::size_t bytes);
void Upload(const Extent& extent, const float* host, void* address, Format format);
void Download(const Extent& extent, const void* address, Format format, float* host);

// Throws unless the GPU is usable.
void Start(int id);
void Synchronize();

}  // namespace framework::gpu
