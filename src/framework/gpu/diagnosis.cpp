#include "framework/gpu/diagnosis.hpp"

#include <cstdlib>

#include "framework/core/units.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu/cuda.hpp"

namespace framework {
namespace gpu {
namespace {

std::string CudaVersion(int version) { return Text(version / 1000, '.', version % 1000 / 10); }

Facts GatherFacts(int id) {
  Facts facts;
  facts.id = id;
  facts.runtime_version = CUDART_VERSION;
  facts.architectures = FRAMEWORK_CUDA_ARCHITECTURES;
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
    status = cudaSetDevice(id);
    facts.has_kernels = status == cudaSuccess && HasKernels();
  }
  if (status != cudaSuccess && status != cudaErrorNoDevice) facts.start_error = cudaGetErrorString(status);
  cudaGetLastError();
  return facts;
}

}  // namespace

std::string Verdict(const Facts& facts) {
  if (facts.driver_version == 0) return "no NVIDIA driver is installed (libcuda.so.1 was not found)";
  if (facts.driver_version / 1000 < facts.runtime_version / 1000) {
    return Text("the NVIDIA driver supports CUDA up to ", CudaVersion(facts.driver_version),
                ", but this build uses CUDA ", CudaVersion(facts.runtime_version),
                "; update the driver, or rebuild with an older CUDA");
  }
  if (!facts.start_error.empty()) return "CUDA does not start: " + facts.start_error;
  if (facts.id < 0 || facts.id >= facts.count) {
    return Text("the driver sees ", facts.count == 0 ? "no GPU" : Plural(facts.count, "GPU") + ", numbered from 0",
                facts.visible_devices.empty() ? "" : " (" + facts.visible_devices + ")");
  }
  const std::string card =
      Text(facts.name, " has compute capability ", facts.compute_capability / 10, '.', facts.compute_capability % 10);
  if (facts.runtime_version >= 13000 && facts.compute_capability < 75) {
    return card + ", which CUDA 13 has dropped; rebuild with CUDA 12 and cuDNN 9.10 or older";
  }
  if (!facts.has_kernels) {
    return Text(card, ", but this build has code for ", facts.architectures,
                " only; rebuild with -DCMAKE_CUDA_ARCHITECTURES=", facts.compute_capability);
  }
  return "";
}

}  // namespace gpu

int GpuCount() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::string WhyGpuUnusable(int id) { return gpu::Verdict(gpu::GatherFacts(id)); }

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
