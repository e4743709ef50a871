// Where nets run, and in what arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace framework {

enum class Device : std::uint8_t { kCpu, kGpu };

// The arithmetic of convolutions and matrix products on the GPU, and with kBf16 or kFp16 the storage of activations.
// Master weights, statistics and losses are always fp32, and so is everything on the CPU.
enum class Precision : std::uint8_t { kFp32, kTf32, kBf16, kFp16 };

Precision ParsePrecision(std::string_view name);  // Accepts "fp32", "tf32", "bf16" or "fp16", in either case.
std::string_view ToString(Precision precision);

// These get and set the device of every later pass, of any net and in any thread. The process starts on the CPU.
Device CurrentDevice();
int CurrentGpu();
void UseCpu();
void UseGpu(int id);  // Throws an Error that says why, if that GPU cannot be used.

// These get and set the number of threads for passes on the CPU. By default, and after setting 0, it is
// OMP_NUM_THREADS, or else as many as the process's affinity and its container's CPU quota allow.
int CpuThreads();
void SetCpuThreads(int threads);

// Waits for all the work that has been queued on the current device.
void Synchronize();
// Returns the cudaStream_t that a layer's GPU work belongs on. Only a layer that is not replayable may use the default
// stream.
void* GpuStream();
// Returns the most GPU memory that blobs and workspaces have held at once, in bytes.
std::size_t PeakGpuMemory();

struct GpuInfo {
  int id = 0;
  std::string name;
  int compute_capability = 0;  // 90 for 9.0.
  int multiprocessors = 0;
  std::size_t total_memory = 0;
  int driver_version = 0;   // The newest CUDA that the driver runs: 13000 for 13.0.
  int runtime_version = 0;  // The CUDA of this build.
};

bool BuiltWithCuda();
int GpuCount();                      // Returns 0 without CUDA or a driver.
std::string WhyGpuUnusable(int id);  // Returns an empty string if the GPU is usable.
GpuInfo DescribeGpu(int id);         // Throws if there is no such GPU.

// Makes the nets built from now on repeatable. Each takes the next seed of a sequence that this one starts.
void SetRandomSeed(std::uint64_t seed);
std::uint64_t NextRandomSeed();

}  // namespace framework
