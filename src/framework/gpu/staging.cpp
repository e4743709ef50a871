#include "framework/gpu/staging.hpp"

#include "framework/core/gpu_memory.hpp"
#include "framework/core/memory.hpp"
#include "framework/device.hpp"
#include "framework/gpu/cuda.hpp"

namespace framework::gpu {

struct Staging::State {
  int gpu = CurrentGpu();
  OwnedStream stream = CreateSideStream();
  Event arrived = CreateEvent(cudaEventDisableTiming | cudaEventBlockingSync);
  Event consumed = CreateEvent();
  Pinned host;
  std::size_t host_bytes = 0;
  Memory on_gpu;
  void* address = nullptr;
};

Staging::Staging() : state_(std::make_unique<State>()) {}

// A thread's first call to CUDA would start GPU 0, unless it is the one that selects the GPU.
Staging::~Staging() {
  cudaSetDevice(state_->gpu);
  cudaStreamSynchronize(state_->stream.get());
}

void* Staging::Acquire(std::size_t bytes) {
  Start(state_->gpu);
  Check(cudaEventSynchronize(state_->arrived.get()), "receiving a batch");
  if (bytes > state_->host_bytes) {
    state_->host = AllocatePinned(bytes);
    state_->host_bytes = bytes;
  }
  return state_->host.get();
}

void Staging::Send(std::size_t bytes) {
  Start(state_->gpu);
  cudaStream_t stream = state_->stream.get();
  state_->address = state_->on_gpu.Get(Device::kGpu, bytes);
  Check(cudaStreamWaitEvent(stream, state_->consumed.get()), "receiving a batch");
  Check(cudaMemcpyAsync(state_->address, state_->host.get(), bytes, cudaMemcpyHostToDevice, stream),
        "receiving a batch");
  Check(cudaEventRecord(state_->arrived.get(), stream), "receiving a batch");
}

void Staging::Receive(const std::function<void(const void*)>& use) {
  Check(cudaStreamWaitEvent(Stream(), state_->arrived.get()), "receiving a batch");
  use(state_->address);
  Check(cudaEventRecord(state_->consumed.get(), Stream()), "receiving a batch");
}

struct Readback::State {
  std::size_t bytes;
  Pinned host = AllocatePinned(bytes);
  Event arrived = CreateEvent();
};

Readback::Readback(std::size_t bytes) : state_(new State{bytes}) {}

Readback::~Readback() { cudaEventSynchronize(state_->arrived.get()); }

void Readback::Start(const void* address) {
  Check(cudaMemcpyAsync(state_->host.get(), address, state_->bytes, cudaMemcpyDeviceToHost, Stream()),
        "returning results");
  Check(cudaEventRecord(state_->arrived.get(), Stream()), "returning results");
}

const void* Readback::Wait() {
  Check(cudaEventSynchronize(state_->arrived.get()), "returning results");
  return state_->host.get();
}

}  // namespace framework::gpu
