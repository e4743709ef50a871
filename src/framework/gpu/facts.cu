#include "framework/gpu/cuda.hpp"

namespace framework::gpu {
namespace {

__global__ void Probe() {}

}  // namespace

int CompiledCapability() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, Probe) == cudaSuccess ? attributes.ptxVersion : 0;
}

}  // namespace framework::gpu
