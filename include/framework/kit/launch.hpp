// Runs a kernel on either device. kit/domains.hpp says what a kernel is.
//
// Outside the library, a file that nvcc compiles gets both devices' code for each kernel that it launches. The library
// keeps nvcc away from its host code, which builds faster, and lists its kernels in .cu files with INSTANTIATE_KERNEL.
#pragma once

#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/kit/cpu/loops.hpp"
#include "framework/kit/domains.hpp"
#include "framework/kit/gpu/launch.hpp"

#ifdef __CUDACC__
#include "framework/kit/gpu/loops.cuh"
#endif

// The two versions are in namespaces of their own, so that the linker never takes one for the other.
#if FRAMEWORK_WITH_CUDA && (defined(__CUDACC__) || defined(FRAMEWORK_IN_TREE))

namespace framework::inline with_gpu_code {

template <class Domain, class Kernel>
void Launch(Device device, const Domain& domain, const Kernel& kernel) {
  if (device == Device::kCpu) {
    cpu::Loop(domain, kernel);
  } else {
    gpu::Launch(domain, kernel);
  }
}

}  // namespace framework::inline with_gpu_code

#else

namespace framework::inline without_gpu_code {

template <class Domain, class Kernel>
void Launch(Device device, const Domain& domain, const Kernel& kernel) {
  if (device != Device::kCpu) throw Error("its kernels were compiled without CUDA; build it with nvcc, or use the CPU");
  cpu::Loop(domain, kernel);
}

}  // namespace framework::inline without_gpu_code

#endif
