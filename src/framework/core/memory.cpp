#include "framework/core/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/recording.hpp"
#include "framework/core/units.hpp"
#include "framework/error.hpp"
#include "framework/kit/portable.hpp"

namespace framework {
namespace {

// Convolutions stride through more small pages than the TLB holds. This is only a hint, which the kernel may refuse.
void AskForHugePages(std::byte* array, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* start = array;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

std::size_t Memory::Rounded(std::size_t bytes) const {
  return CeilDiv(std::max({bytes, reserved_, std::size_t{1}}), kAlignment) * kAlignment;
}

std::byte* Memory::Get(Device device, std::size_t bytes) {
  bytes = Rounded(bytes);
  if (device == Device::kCpu) return host_.Get(bytes);
  if (gpu_ != nullptr && gpu_id_ != CurrentGpu()) {
    throw Error(Text("this net has run on GPU ", gpu_id_, " and cannot move to GPU ", CurrentGpu(),
                     "; choose the GPU before building the net"));
  }
  if (bytes > gpu_bytes_) GrowGpu(bytes);
  if (Recording* recording = Recording::Active()) recording->Note(*this);
  return gpu_.get();
}

std::byte* Memory::HostArray::Get(std::size_t bytes) {
  if (bytes <= size) return address.get();
  // Linux may grant more than it has, and kill the process on first use.
  static const std::size_t kInstalled = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  address.reset();
  size = 0;
  auto* fresh = bytes > kInstalled ? nullptr : static_cast<std::byte*>(std::aligned_alloc(kAlignment, bytes));
  if (fresh == nullptr) {
    throw Error(Text("cannot allocate ", ByteSize(bytes), " on a machine with ", ByteSize(kInstalled),
                     " of memory; use a smaller batch or input"));
  }
  AskForHugePages(fresh, bytes);
  address.reset(fresh, [](std::byte* bytes_to_free) { std::free(bytes_to_free); });
  size = bytes;
  return fresh;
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
