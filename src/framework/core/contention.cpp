// Between regions, libgomp's threads spin for milliseconds. That is right on idle cores, but two processes that share
// their cores each spin while waiting for a thread that the other keeps from running. The spin count can be set only
// before the library loads. However, its manual promises short spins while there are more OpenMP threads than CPUs. So
// for as long as this process has to queue for its cores, a helper keeps a team of sleeping threads alive.
#include "framework/core/contention.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <system_error>
#include <thread>

#include "framework/device.hpp"

namespace framework {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kSamplingInterval(20);
constexpr std::chrono::milliseconds kPatience(500);  // Spinning resumes after so long without contention.
constexpr double kMostTimeQueued = 0.25;

std::atomic<bool> has_helper = false;
std::atomic<Clock::time_point> contended_until;

// Returns how long the calling thread has been ready to run without a core, or 0 if the kernel does not say.
std::chrono::nanoseconds TimeQueued() {
  std::int64_t running = 0;
  std::int64_t queued = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> queued;
  return std::chrono::nanoseconds(queued);
}

// The team's threads last until the thread that started it ends.
void HoldSleepingTeam(int threads) {
  std::atomic<int> started = 0;
#pragma omp parallel num_threads(threads)
  ++started;
  while (Clock::now() < contended_until.load()) std::this_thread::sleep_until(contended_until.load());
  has_helper = false;
}

}  // namespace

void AdaptToContention() {
  thread_local Clock::time_point sampled_at = Clock::now();
  thread_local std::chrono::nanoseconds queued_before = TimeQueued();
  const Clock::time_point now = Clock::now();
  if (now - sampled_at < kSamplingInterval) return;
  const std::chrono::nanoseconds queued = TimeQueued();
  const bool is_contended = queued - queued_before > kMostTimeQueued * (now - sampled_at);
  sampled_at = now;
  queued_before = queued;
  if (!is_contended) return;
  contended_until = now + kPatience;
  if (has_helper.exchange(true)) return;
  try {
    std::thread(HoldSleepingTeam, std::max(omp_get_num_procs() - CpuThreads(), 0) + 2).detach();
  } catch (const std::system_error&) {
    has_helper = false;  // The work goes on without it, only more slowly.
  }
}

}  // namespace framework
