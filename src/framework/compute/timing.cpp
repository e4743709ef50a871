#include "framework/compute/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "framework/compute/copy.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/gemm.hpp"
#include "framework/kit/portable.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {
namespace {

double LeastSeconds(Device device, const std::function<void()>& work) {
  constexpr int kRuns = 3;
  work();  // The first run allocates memory and loads kernels.
  double least = Milliseconds(device, work);
  for (int run = 1; run < kRuns; ++run) least = std::min(least, Milliseconds(device, work));
  return least / 1000;
}

double CopyBandwidth(Device device) {
  const std::int64_t count = std::int64_t{1} << (device == Device::kGpu ? 26 : 23);
  const Blob from({count});
  Blob to({count});
  Fill(device, *from.data_buffer(), 1);
  return 2.0 * sizeof(float) * static_cast<double>(count) / LeastSeconds(device, [&] { CopyData(device, from, to); });
}

template <class T>
double GemmThroughput(Device device, bool tensor_cores) {
  const std::int64_t side = device == Device::kGpu ? 6144 : 512;
  Array<T> factor(side * side);
  Array<T> result(side * side);
  Workspace workspace;
  const double seconds = LeastSeconds(device, [&] {
    Gemm(device, workspace, {.m = side, .n = side, .k = side, .transpose_b = true, .tf32 = tensor_cores},
         factor.Read(device), factor.Read(device), result.Overwrite(device));
  });
  return 2 * static_cast<double>(side * side * side) / seconds;
}

}  // namespace

double Milliseconds(Device device, const std::function<void()>& work) {
  if constexpr (kWithCuda) {
    if (device == Device::kGpu) return gpu::Milliseconds(work);
  }
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

Peaks MeasurePeaks(Device device, Precision precision) {
  if (device == Device::kCpu) precision = Precision::kFp32;
  return {CopyBandwidth(device), WithType(StorageType(precision), [&]<class T>() {
            return GemmThroughput<T>(device, /*tensor_cores=*/precision != Precision::kFp32);
          })};
}

}  // namespace framework
