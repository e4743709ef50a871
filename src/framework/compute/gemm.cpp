#include "framework/kit/gemm.hpp"

#include <vector>

#include "framework/core/convert.hpp"
#include "framework/cpu/blas.hpp"
#include "framework/gpu/blas.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {
namespace {

std::vector<float> Widened(const void* matrix, DataType type, std::int64_t count) {
  std::vector<float> wide(count);
  ConvertOnHost({.outer = count}, matrix, {.type = type}, wide.data(), Format{});
  return wide;
}

// BLAS has fp32 alone, so narrower matrices go through copies. As on the GPU, the result is rounded once.
void GemmOnCpu(const GemmProblem& p, DataType input_type, const void* a, const void* b, DataType output_type, void* c) {
  if (input_type == DataType::kFloat) {
    cpu::Gemm(p, static_cast<const float*>(a), static_cast<const float*>(b), static_cast<float*>(c));
    return;
  }
  std::vector<float> result = Widened(c, output_type, p.m * p.n);
  cpu::Gemm(p, Widened(a, input_type, p.m * p.k).data(), Widened(b, input_type, p.k * p.n).data(), result.data());
  ConvertOnHost({.outer = p.m * p.n}, result.data(), Format{}, c, {.type = output_type});
}

}  // namespace

void Gemm(Device device, Workspace& workspace, const GemmProblem& problem, DataType input_type, const void* a,
          const void* b, DataType output_type, void* c) {
  if (problem.m == 0 || problem.n == 0) return;
  if (problem.k == 0) {
    if (problem.accumulate) return;
    WithType(output_type,
             [&]<class T>() { Launch(device, Elements{problem.m * problem.n}, SetAll<T>{static_cast<T*>(c), 0}); });
  } else if (device == Device::kCpu) {
    GemmOnCpu(problem, input_type, a, b, output_type, c);
  } else if constexpr (kWithCuda) {
    gpu::Gemm(problem, input_type, a, b, output_type, c, workspace);
  }
}

}  // namespace framework
