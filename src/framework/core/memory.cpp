#include "framework/core/memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/portable.hpp"
#include "framework/core/recording.hpp"
#include "framework/core/units.hpp"
#include "framework/error.hpp"

namespace framework {

std::byte* Memory::Get(Device device, std::size_t bytes) {
  bytes = CeilDiv(std::max({bytes, reserved_, std::size_t{1}}), kAlignment) * kAlignment;
  if (device == Device::kCpu) {
    if (bytes > host_bytes_) GrowHost(bytes);
    return host_.get();
  }
  if (gpu_ != nullptr && gpu_id_ != CurrentGpu()) {
    throw Error(Text("this net has run on GPU ", gpu_id_, " and cannot move to GPU ", CurrentGpu(),
                     "; choose the GPU before building the net"));
  }
  if (bytes > gpu_bytes_) GrowGpu(bytes);
  if (Recording* recording = Recording::Active()) recording->Note(*this);
  return gpu_.get();
}

void Memory::GrowHost(std::size_t bytes) {
  // Linux may grant more than it has, and kill the process on first use.
  static const std::size_t kInstalled = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  host_.reset();
  host_bytes_ = 0;
  auto* address = bytes > kInstalled ? nullptr : static_cast<std::byte*>(std::aligned_alloc(kAlignment, bytes));
  if (address == nullptr) {
    throw Error(Text("cannot allocate ", ByteSize(bytes), " on a machine with ", ByteSize(kInstalled),
                     " of memory; use a smaller batch or input"));
  }
  host_.reset(address, [](std::byte* bytes_to_free) { std::free(bytes_to_free); });
  host_bytes_ = bytes;
}

void Memory::GrowGpu(std::size_t bytes) {
  Recording::Forbid("it allocates memory");
  gpu_.reset();
  gpu_bytes_ = 0;
  gpu_.reset(static_cast<std::byte*>(gpu::Allocate(bytes)), [bytes](std::byte* address) { gpu::Free(address, bytes); });
  gpu_bytes_ = bytes;
  gpu_id_ = CurrentGpu();
}

}  // namespace framework
