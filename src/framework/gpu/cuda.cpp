#include "framework/gpu/cuda.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/units.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu_options.hpp"

namespace framework {
namespace gpu {
namespace {

// A card's state is never destroyed, because CUDA may be gone by the time that static objects are.
struct Card {
  std::once_flag started;
  cudaStream_t stream = nullptr;
  int multiprocessors = 0;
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
    card.multiprocessors = DescribeGpu(id).multiprocessors;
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

Scratch::Scratch(std::size_t bytes) : stream_(Stream()) {
  Check(cudaMallocAsync(&address_, std::max<std::size_t>(bytes, 1), stream_), "allocating scratch memory");
}

Scratch::~Scratch() { cudaFreeAsync(address_, stream_); }

}  // namespace gpu

void* GpuStream() { return gpu::Stream(); }

}  // namespace framework
