#include <algorithm>
#include <atomic>
#include <limits>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/out_of_memory.hpp"
#include "framework/core/units.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu/convert.hpp"
#include "framework/gpu/cuda.hpp"
#include "framework/gpu/staging.hpp"
#include "framework/gpu_options.hpp"

namespace framework {
namespace gpu {
namespace {

std::atomic<std::size_t> bytes_held = 0;
std::atomic<std::size_t> peak_bytes = 0;

std::size_t BytesWithinLimit() {
  const std::size_t limit = CurrentGpuOptions().memory_limit.value_or(std::numeric_limits<std::size_t>::max());
  return limit - std::min<std::size_t>(limit, bytes_held);
}

std::size_t HostBytes(const Extent& extent) { return static_cast<std::size_t>(extent.count()) * sizeof(float); }

}  // namespace

std::size_t BytesHeld() { return bytes_held; }

std::size_t BytesAvailable() {
  Start(CurrentGpu());
  std::size_t free = 0;
  std::size_t total = 0;
  Check(cudaMemGetInfo(&free, &total), "measuring its memory");
  return std::min(free, BytesWithinLimit());
}

void* Allocate(std::size_t bytes) {
  Start(CurrentGpu());
  void* address = nullptr;
  const cudaError_t status = bytes > BytesWithinLimit() ? cudaErrorMemoryAllocation : cudaMalloc(&address, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfGpuMemory(Text("GPU ", CurrentGpu(), " is out of memory: ", ByteSize(bytes), " more are needed, with ",
                              ByteSize(bytes_held), " in use here and ", ByteSize(BytesAvailable()),
                              " free; lower batch_size and raise iter_size to match, or use bf16"));
  }
  Check(status, "allocating memory");
  const std::size_t held = bytes_held += bytes;
  std::size_t peak = peak_bytes;
  while (peak < held && !peak_bytes.compare_exchange_weak(peak, held)) {
  }
  return address;
}

void Free(void* address, std::size_t bytes) noexcept {
  cudaSetDevice(CurrentGpu());  // This thread may not have used CUDA yet.
  cudaFree(address);            // This waits for the work that may still use the memory.
  bytes_held -= bytes;
}

void Zero(void* address, std::size_t bytes) { Check(cudaMemsetAsync(address, 0, bytes, Stream()), "clearing memory"); }

void Copy(void* to, const void* from, std::size_t bytes) {
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, Stream()), "copying memory");
}

void Upload(const Extent& extent, const float* host, void* address, Format format) {
  if (format == Format{}) {
    // CUDA has read pageable memory by the time that this returns.
    Check(cudaMemcpyAsync(address, host, HostBytes(extent), cudaMemcpyHostToDevice, Stream()), "receiving data");
    return;
  }
  const Scratch plain(HostBytes(extent));
  Upload(extent, host, plain.get(), Format{});
  Convert(extent, plain.get(), Format{}, address, format);
}

void Download(const Extent& extent, const void* address, Format format, float* host) {
  if (format == Format{}) {
    Check(cudaMemcpyAsync(host, address, HostBytes(extent), cudaMemcpyDeviceToHost, Stream()), "returning results");
    Synchronize();
    return;
  }
  const Scratch plain(HostBytes(extent));
  Convert(extent, address, format, plain.get(), Format{});
  Download(extent, plain.get(), Format{}, host);
}

}  // namespace gpu

std::size_t PeakGpuMemory() { return gpu::peak_bytes; }

}  // namespace framework
