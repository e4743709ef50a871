// What starting a kernel needs from the library.
#pragma once

#include <cuda_runtime_api.h>

namespace framework::gpu {

// Returns the stream for all work: the current GPU's compute stream, or this thread's own while it captures a graph.
cudaStream_t Stream();

int Multiprocessors();
// Returns whether a graph is being captured, by a driver that lets its kernels start before earlier ones have ended.
bool CapturesEarlyStarts();

// Throws an Error that says what was being done, unless `status` is success.
void Check(cudaError_t status, const char* doing);

}  // namespace framework::gpu
