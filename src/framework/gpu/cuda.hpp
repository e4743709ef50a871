// What the files that call CUDA share: owners of its handles, and scratch memory.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "framework/kit/gpu/runtime.cuh"

namespace framework::gpu {

// Makes Stream() return `stream` in this thread. Null ends the redirection.
void RedirectStream(cudaStream_t stream);

// Returns the compute capability that the current GPU's kernels were compiled for, or 0 if this build has none for it.
int CompiledCapability();

// Owners of CUDA's handles. Destroying one can only fail once the GPU is lost, which has been reported by then.
template <auto kDestroy>
struct Destroyer {
  void operator()(auto* handle) const { kDestroy(handle); }
};
template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using Pinned = Owned<void*, cudaFreeHost>;

Event CreateEvent(unsigned flags = cudaEventDisableTiming);
OwnedStream CreateSideStream();
Pinned AllocatePinned(std::size_t bytes);

// GPU memory for the length of a scope, outside any net's plan.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  void* get() const { return address_; }

 private:
  void* address_ = nullptr;
  cudaStream_t stream_;
  bool is_pooled_;
};

}  // namespace framework::gpu
