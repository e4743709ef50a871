// Arithmetic on plain arrays. Where the library has CUDA, nvcc compiles this file.
#include "caffe/detail/arithmetic.hpp"

#include <cmath>
#include <cstring>

#include "framework/blob.hpp"
#include "framework/kit/gemm.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/math.hpp"
#include "framework/kit/workspace.hpp"

namespace caffe::detail {
namespace {

using framework::Device;

Device DeviceOf(Place place) { return place == Place::kGpu ? Device::kGpu : Device::kCpu; }

// It is never destroyed, since a thread may end after CUDA has.
framework::Workspace& Scratch() {
  thread_local auto* const kWorkspace = new framework::Workspace;
  return *kWorkspace;
}

#ifdef __CUDACC__
void Check(cudaError_t status) {
  if (status != cudaSuccess)
    throw framework::Error(framework::Text("copying on the GPU has failed: ", cudaGetErrorString(status)));
}
#endif

}  // namespace

// Runs over Indices.
struct ApplyFormula {
  Formula formula;
  const float* a;
  const float* b;
  float* y;
  float alpha;
  float beta;

  HOST_DEVICE void operator()(std::int64_t i) const { y[i] = ValueAt(i); }

  HOST_DEVICE float ValueAt(std::int64_t i) const {
    switch (formula) {
      case Formula::kWeightedSum:
        return beta == 0 ? alpha * a[i] : alpha * a[i] + beta * y[i];
      case Formula::kShift:
        return a[i] + alpha;
      case Formula::kPower:
        return powf(a[i], alpha);
      case Formula::kAdd:
        return a[i] + b[i];
      case Formula::kSubtract:
        return a[i] - b[i];
      case Formula::kMultiply:
        return a[i] * b[i];
      case Formula::kDivide:
        return a[i] / b[i];
      case Formula::kAbs:
        return fabsf(a[i]);
      case Formula::kExp:
        return expf(a[i]);
      case Formula::kLog:
        return logf(a[i]);
      case Formula::kSqrt:
        return sqrtf(a[i]);
      case Formula::kSign:
        return framework::Sign(a[i]);
      case Formula::kSignBit:
        return copysignf(1, a[i]) < 0 ? 1 : 0;
      case Formula::kConstant:
        break;
    }
    return alpha;
  }
};

void Map(Place place, Formula formula, int count, const float* a, const float* b, float* y, float alpha, float beta) {
  if (count > 0)
    framework::Launch(DeviceOf(place), framework::Indices{count}, ApplyFormula{formula, a, b, y, alpha, beta});
}

void Multiply(Place place, bool transpose_a, bool transpose_b, int m, int n, int k, float alpha, const float* a,
              const float* b, float beta, float* c) {
  if (m <= 0 || n <= 0) return;
  const Device device = DeviceOf(place);
  const bool is_direct = alpha == 1 && (beta == 0 || beta == 1);
  float* product = is_direct ? c : Scratch().Temporary<float>(device, std::int64_t{m} * n);
  framework::Gemm(device, Scratch(),
                  {.m = m,
                   .n = n,
                   .k = k,
                   .transpose_a = transpose_a,
                   .transpose_b = transpose_b,
                   .accumulate = is_direct && beta == 1},
                  a, b, product);
  if (!is_direct) Map(place, Formula::kWeightedSum, m * n, product, nullptr, c, alpha, beta);
}

float SumOnGpu(int count, const float* a, const float* b) {
  if (count <= 0) return 0;
  auto* scratch = Scratch().Temporary<float>(Device::kGpu, std::int64_t{count} + 1);
  if (b == nullptr) Map(Place::kGpu, Formula::kSign, count, a, nullptr, scratch, 0, 0);
  Multiply(Place::kGpu, false, false, 1, 1, count, 1, a, b != nullptr ? b : scratch, 0, scratch + count);
  float sum = 0;
  CopyBytes(sizeof(sum), scratch + count, &sum);
  return sum;
}

// CUDA's default stream waits for the library's, and the library's for it.
void CopyBytes(std::size_t bytes, const void* from, void* to) {
  if (from == to || bytes == 0) return;
#ifdef __CUDACC__
  if (framework::CurrentDevice() == Device::kGpu) return Check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
#endif
  std::memmove(to, from, bytes);
}

void SetBytesOnGpu([[maybe_unused]] std::size_t bytes, [[maybe_unused]] int value, [[maybe_unused]] void* to) {
#ifdef __CUDACC__
  Check(cudaMemset(to, value, bytes));
#else
  throw framework::Error("this build has no CUDA; use the CPU");
#endif
}

}  // namespace caffe::detail
