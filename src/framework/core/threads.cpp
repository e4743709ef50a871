#include "framework/core/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "framework/core/contention.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"

namespace framework {
namespace {

constexpr int kMostThreads = 1024;

constexpr int kPiecesInShare = 16;

struct alignas(64) Share {  // Each has a cache line of its own.
  std::atomic<std::int64_t> next;
};

std::atomic<int> chosen_threads = 0;
std::atomic<int> sharers = 1;

// Version 2 of control groups has both numbers in one file, and version 1 a file for each. "max" and -1 mean no limit.
std::optional<int> QuotaOfGroup(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), kMostThreads));
}

// Returns OMP_NUM_THREADS, or 0 if that is unset or out of range.
int ThreadsInEnvironment() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  const auto wanted = variable != nullptr ? std::strtol(variable, nullptr, 10) : 0;
  return wanted >= 1 && wanted <= kMostThreads ? static_cast<int>(wanted) : 0;
}

}  // namespace

std::optional<int> CpuQuota(const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(groups, hierarchy, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    if (!controllers.empty() && Text(',', controllers, ',').find(",cpu,") == std::string::npos) continue;
    // Any ancestor may set the limit. In a container, the mount's top is often the process's own group.
    std::filesystem::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    for (const std::filesystem::path& name : std::filesystem::path(path)) {
      group /= name.relative_path();
      if (const std::optional<int> quota = QuotaOfGroup(group)) least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

int AvailableCores() {
  static const int kCores = std::min(omp_get_num_procs(), CpuQuota("/").value_or(kMostThreads));
  return std::max(kCores / sharers.load(std::memory_order_relaxed), 1);
}

void ShareCoresAmong(int processes) { sharers = processes; }

int CpuThreads() {
  static const int kInEnvironment = ThreadsInEnvironment();
  if (const int chosen = chosen_threads.load(std::memory_order_relaxed); chosen > 0) return chosen;
  return kInEnvironment > 0 ? kInEnvironment : AvailableCores();
}

void SetCpuThreads(int threads) {
  if (threads < 0 || threads > kMostThreads) {
    throw Error(Text("the number of threads is ", threads, "; use 1 to ", kMostThreads, ", or 0 for all cores"));
  }
  chosen_threads = threads;
}

// A team is one thread or all of them: OpenMP ends the threads that a smaller team leaves out.
LibraryThreads::LibraryThreads(double multiplications) : before_(omp_get_max_threads()) {
  constexpr double kLeastMultiplications = 1 << 18;
  count_ = multiplications < kLeastMultiplications ? 1 : CpuThreads();
  if (count_ > 1) AdaptToContention();
  omp_set_num_threads(count_);
}

LibraryThreads::~LibraryThreads() { omp_set_num_threads(before_); }

void RunOverRanges(std::int64_t count, std::int64_t cost, RangeFunction function, const void* body) {
  constexpr double kLeastWork = 1 << 15;
  const int threads = CpuThreads();
  if (threads == 1 || count < 2 || static_cast<double>(count) * static_cast<double>(cost) < kLeastWork) {
    if (count > 0) function(body, 0, count);
    return;
  }
  AdaptToContention();
  // Each thread starts with its own share, which its cache has from the loop before, and then helps with the others'.
  const std::int64_t piece = std::max<std::int64_t>(count / threads / kPiecesInShare, 1);
  std::vector<Share> shares(threads);
  for (int i = 0; i < threads; ++i) shares[i].next = count * i / threads;
#pragma omp parallel num_threads(threads)
  for (int turn = 0; turn < threads; ++turn) {
    const int owner = (omp_get_thread_num() + turn) % threads;
    const std::int64_t end = count * (owner + 1) / threads;
    std::atomic<std::int64_t>& next = shares[owner].next;
    while (next.load(std::memory_order_relaxed) < end) {
      const std::int64_t begin = next.fetch_add(piece, std::memory_order_relaxed);
      if (begin < end) function(body, begin, std::min(begin + piece, end));
    }
  }
}

}  // namespace framework
