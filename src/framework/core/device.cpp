#include "framework/device.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <mutex>
#include <optional>
#include <random>

#include "framework/core/diagnosis.hpp"
#include "framework/core/gpu_memory.hpp"
#include "framework/core/lazy_gpu.hpp"
#include "framework/error.hpp"
#include "framework/kit/portable.hpp"
#include "framework/kit/random.hpp"

namespace framework {
namespace {

constexpr std::array<std::string_view, 4> kPrecisionNames{"fp32", "tf32", "bf16", "fp16"};

std::atomic<Device> current_device = Device::kCpu;
std::atomic<int> current_gpu = 0;

std::mutex seed_mutex;
std::optional<std::uint64_t> process_seed;
std::uint64_t seeds_taken = 0;

}  // namespace

Precision ParsePrecision(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (std::size_t i = 0; i < kPrecisionNames.size(); ++i) {
    if (std::ranges::equal(name, kPrecisionNames[i], {}, lower)) return static_cast<Precision>(i);
  }
  throw Error(Text("unknown precision \"", name, "\"; use fp32, tf32, bf16 or fp16"));
}

std::string_view ToString(Precision precision) { return kPrecisionNames.at(static_cast<std::size_t>(precision)); }

Device CurrentDevice() { return current_device; }

int CurrentGpu() { return current_gpu; }

void UseCpu() { current_device = Device::kCpu; }

void UseGpu(int id) {
  gpu::Start(id);
  current_gpu = id;
  current_device = Device::kGpu;
}

void UseGpuLazily(int id) {
  if (const std::string why = gpu::Diagnose(gpu::GatherFacts(id, /*starts_card=*/false)); !why.empty()) {
    throw Error(Text("GPU ", id, " cannot be used: ", why));
  }
  current_gpu = id;
  current_device = Device::kGpu;
}

void Synchronize() {
  if (CurrentDevice() == Device::kGpu) gpu::Synchronize();
}

bool BuiltWithCuda() { return kWithCuda; }

void SetRandomSeed(std::uint64_t seed) {
  const std::scoped_lock lock(seed_mutex);
  process_seed = seed;
  seeds_taken = 0;
}

std::uint64_t NextRandomSeed() {
  const std::scoped_lock lock(seed_mutex);
  if (!process_seed) {
    std::random_device entropy;
    process_seed = std::uint64_t{entropy()} << 32 | entropy();
  }
  return DeriveSeed(*process_seed, seeds_taken++);
}

}  // namespace framework
