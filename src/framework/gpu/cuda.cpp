#include "framework/gpu/cuda.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/units.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu/tensor_cores.hpp"
#include "framework/gpu_options.hpp"

namespace framework {
namespace gpu {
namespace {

// A card's state is never destroyed, because CUDA may be gone by the time that static objects are.
struct Card {
  std::once_flag started;
  cudaStream_t stream = nullptr;
  int multiprocessors = 0;
  int capability = 0;
  int kernel_capability = 0;
  bool has_memory_pools = false;
  bool starts_kernels_early = false;
};

constexpr int kMaxGpus = 64;
std::array<Card, kMaxGpus> cards;
thread_local cudaStream_t redirected = nullptr;

const Card& StartedCard(int id) {
  if (id < 0 || id >= kMaxGpus) throw Error(Text("GPU ", id, " cannot be used: ", WhyGpuUnusable(id)));
  Card& card = cards[id];
  std::call_once(card.started, [&] {
    if (const std::string why = WhyGpuUnusable(id); !why.empty())
      throw Error(Text("GPU ", id, " cannot be used: ", why));
    Check(cudaSetDevice(id), "selecting the GPU");
    // The stream is a blocking one, so that a user's layer can launch on the default stream, as Caffe's layers do.
    Check(cudaStreamCreate(&card.stream), "creating a stream");
    const GpuInfo info = DescribeGpu(id);
    card.multiprocessors = info.multiprocessors;
    card.capability = info.compute_capability;
    card.kernel_capability = CompiledCapability();
    card.starts_kernels_early = info.driver_version >= 12030;
    int has_pools = 0;
    Check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, id), "describing itself");
    card.has_memory_pools = has_pools != 0;
  });
  // CUDA keeps its current device for each thread, and other libraries in the process change it too.
  Check(cudaSetDevice(id), "selecting the GPU");
  return card;
}

}  // namespace

void Start(int id) { StartedCard(id); }

cudaStream_t Stream() { return redirected != nullptr ? redirected : StartedCard(CurrentGpu()).stream; }

void RedirectStream(cudaStream_t stream) { redirected = stream; }

int Multiprocessors() { return StartedCard(CurrentGpu()).multiprocessors; }

bool CapturesEarlyStarts() { return redirected != nullptr && StartedCard(CurrentGpu()).starts_kernels_early; }

TensorCores TensorCoresInUse() {
  if (CurrentDevice() != Device::kGpu) return {};
  const Card& card = StartedCard(CurrentGpu());
  if (card.kernel_capability < 80) return {};
  // These are the cards for data centres. On the others, tf32 is at most twice as fast as fp32.
  const bool has_fast_tf32 = card.capability == 80 || card.capability == 90 || card.capability / 10 == 10;
  return {.in_own_kernels = true, .beat_fp32_when_split = has_fast_tf32, .multiprocessors = card.multiprocessors};
}

void Synchronize() { Check(cudaStreamSynchronize(Stream()), "waiting for its work"); }

void Check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clear the error, or the next launch would report it again.
  // A kernel's fault comes to light some time later, and CUDA cannot recover from it.
  const bool is_fault = status == cudaErrorIllegalAddress || status == cudaErrorMisalignedAddress ||
                        status == cudaErrorIllegalInstruction || status == cudaErrorLaunchFailure;
  const bool is_vague = is_fault && !CurrentGpuOptions().synchronize;
  throw Error(Text("the GPU failed while ", doing, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status),
                   ')', is_vague ? "; to be sure which layer is at fault, run again with --synchronize" : ""));
}

Event CreateEvent(unsigned flags) {
  Start(CurrentGpu());
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

OwnedStream CreateSideStream() {
  Start(CurrentGpu());
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return OwnedStream(stream);
}

Pinned AllocatePinned(std::size_t bytes) {
  Start(CurrentGpu());
  void* address = nullptr;
  Check(cudaMallocHost(&address, bytes), Text("pinning ", ByteSize(bytes), " of host memory").c_str());
  return Pinned(address);
}

// A fraction of a virtual GPU has no memory pools. Freeing then waits for the GPU, which is slower but as safe.
Scratch::Scratch(std::size_t bytes) : stream_(Stream()), is_pooled_(StartedCard(CurrentGpu()).has_memory_pools) {
  bytes = std::max<std::size_t>(bytes, 1);
  Check(is_pooled_ ? cudaMallocAsync(&address_, bytes, stream_) : cudaMalloc(&address_, bytes),
        "allocating scratch memory");
}

Scratch::~Scratch() { is_pooled_ ? cudaFreeAsync(address_, stream_) : cudaFree(address_); }

}  // namespace gpu

void* GpuStream() { return gpu::Stream(); }

}  // namespace framework
