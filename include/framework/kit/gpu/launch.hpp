// The seam between host code and CUDA code.
#pragma once

namespace framework::gpu {

// This is defined in kit/gpu/loops.cuh. A .cu file instantiates it for each kernel, with INSTANTIATE_KERNEL.
template <class Domain, class Kernel>
void Launch(const Domain& domain, const Kernel& kernel);

}  // namespace framework::gpu
