#include "framework/core/diagnosis.hpp"

#include "framework/core/units.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"

namespace framework {
namespace gpu {
namespace {

constexpr int kOldestCurrentCard = 75;  // CUDA 13 and cuDNN 9.11 have dropped Maxwell, Pascal and Volta.

std::string Card(const Facts& facts) {
  return Text(facts.name, " has compute capability ", facts.compute_capability / 10, '.',
              facts.compute_capability % 10);
}

}  // namespace

std::string Diagnose(const Facts& facts) {
  if (facts.build.cuda_version == 0) return "this build has no GPU support; install the CUDA Toolkit and build again";
  if (facts.driver_version == 0) {
    return "no NVIDIA driver is installed (libcuda.so.1 was not found); install one, or give the container its GPU";
  }
  if (facts.driver_version / 1000 < facts.build.cuda_version / 1000) {
    return Text("the NVIDIA driver supports CUDA up to ", CudaVersion(facts.driver_version),
                ", but this build uses CUDA ", CudaVersion(facts.build.cuda_version),
                "; update the driver, or rebuild with an older CUDA");
  }
  if (!facts.start_error.empty()) return "CUDA does not start: " + facts.start_error;
  if (facts.id < 0 || facts.id >= facts.count) {
    return Text("the driver sees ", facts.count == 0 ? "no GPU" : Plural(facts.count, "GPU") + ", numbered from 0",
                facts.visible_devices.empty() ? "" : " (" + facts.visible_devices + ")");
  }
  const std::string card = Card(facts);
  if (facts.build.cuda_version >= 13000 && facts.compute_capability < kOldestCurrentCard) {
    return card + ", which CUDA 13 has dropped; rebuild with CUDA 12 and cuDNN 9.10 or older";
  }
  if (!facts.has_kernels) {
    return Text(card, ", but this build has code for ", facts.build.architectures,
                " only; rebuild with -DCMAKE_CUDA_ARCHITECTURES=", facts.compute_capability);
  }
  return "";
}

std::string DiagnoseCudnn(const Facts& facts, const CudnnFacts& cudnn) {
  if (!cudnn.load_error.empty()) return cudnn.load_error;
  const std::string library = "cuDNN " + CudnnVersion(cudnn.version);
  if (cudnn.version >= 91100 && facts.compute_capability < kOldestCurrentCard) {
    return Text(Card(facts), ", which ", library, " has dropped; install cuDNN 9.10 or older, for CUDA 12");
  }
  if (const int major = facts.build.cuda_version / 1000; cudnn.cuda_version / 1000 != major) {
    return Text(library, " was built for CUDA ", CudaVersion(cudnn.cuda_version), ", but this build uses CUDA ",
                CudaVersion(facts.build.cuda_version), "; install the cuDNN for CUDA ", major,
                ", or put its folder first in LD_LIBRARY_PATH");
  }
  return "";
}

std::string CudaVersion(int version) { return Text(version / 1000, '.', version % 1000 / 10); }

std::string CudnnVersion(int version) { return Text(version / 10000, '.', version % 10000 / 100, '.', version % 100); }

}  // namespace gpu

std::string WhyGpuUnusable(int id) { return gpu::Diagnose(gpu::GatherFacts(id)); }

}  // namespace framework
