// Matrix products on either device.
#pragma once

#include <type_traits>

#include "framework/buffer.hpp"
#include "framework/compute/arithmetic.hpp"
#include "framework/compute/launch.hpp"
#include "framework/core/matrix_product.hpp"
#include "framework/cpu/blas.hpp"
#include "framework/gpu/blas.hpp"

namespace framework {

// `Out` is `In` or float. The CPU only ever has floats.
template <class In, class Out>
void Gemm(Device device, Workspace& workspace, const GemmProblem& product, const In* a, const In* b, Out* c) {
  if (product.m == 0 || product.n == 0) return;
  if (product.k == 0) {
    if (!product.accumulate) Launch(device, Elements{product.m * product.n}, SetAll<Out>{c, 0});
  } else if (device == Device::kCpu) {
    if constexpr (std::is_same_v<In, float>) cpu::Gemm(product, a, b, c);
  } else if constexpr (kWithCuda) {
    gpu::Gemm(product, kDataTypeOf<In>, a, b, kDataTypeOf<Out>, c, workspace);
  }
}

}  // namespace framework
