#include "framework/gpu/cuda.hpp"

namespace framework::gpu {
namespace {

__global__ void Probe() {}

}  // namespace

bool HasKernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, Probe) == cudaSuccess;
}

}  // namespace framework::gpu
