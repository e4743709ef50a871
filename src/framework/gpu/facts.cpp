// What CUDA says about itself and the cards.
#include <cstdlib>

#include "framework/core/diagnosis.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu/cuda.hpp"

#if FRAMEWORK_WITH_CUDNN
#include <cudnn_version.h>
#else
#define CUDNN_VERSION 0
#endif

namespace framework {
namespace gpu {

BuildFacts GatherBuildFacts() { return {CUDART_VERSION, CUDNN_VERSION, FRAMEWORK_CUDA_ARCHITECTURES}; }

Facts GatherFacts(int id, bool starts_card) {
  Facts facts{.build = GatherBuildFacts(), .id = id};
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    facts.visible_devices = Text("CUDA_VISIBLE_DEVICES=\"", visible, '"');
  }
  cudaDriverGetVersion(&facts.driver_version);
  cudaError_t status = cudaGetDeviceCount(&facts.count);
  if (status == cudaErrorStubLibrary) facts.driver_version = 0;
  if (status != cudaSuccess) facts.count = 0;
  if (id >= 0 && id < facts.count) {
    const GpuInfo info = DescribeGpu(id);
    facts.name = info.name;
    facts.compute_capability = info.compute_capability;
    if (starts_card) status = cudaSetDevice(id);
    facts.has_kernels = !starts_card || (status == cudaSuccess && CompiledCapability() > 0);
  }
  if (status != cudaSuccess && status != cudaErrorNoDevice) facts.start_error = cudaGetErrorString(status);
  cudaGetLastError();
  return facts;
}

}  // namespace gpu

int GpuCount() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

GpuInfo DescribeGpu(int id) {
  if (id < 0 || id >= GpuCount()) throw Error(Text("there is no GPU ", id, ": ", WhyGpuUnusable(id)));
  cudaDeviceProp properties{};
  gpu::Check(cudaGetDeviceProperties(&properties, id), "describing itself");
  GpuInfo info{.id = id,
               .name = properties.name,
               .compute_capability = properties.major * 10 + properties.minor,
               .multiprocessors = properties.multiProcessorCount,
               .total_memory = properties.totalGlobalMem,
               .runtime_version = CUDART_VERSION};
  cudaDriverGetVersion(&info.driver_version);
  return info;
}

}  // namespace framework
