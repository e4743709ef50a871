// How many of OpenMP's threads this process and the libraries that it calls may use.
#pragma once

#include <filesystem>
#include <optional>

#include "framework/kit/cpu/threads.hpp"

namespace framework {

// The cores' worth of time that the process's control groups allow it, rounded up, if they set a limit. `root` is "/".
std::optional<int> CpuQuota(const std::filesystem::path& root);
// How many threads can run at once, by affinity and quota, and among the processes that share those.
int AvailableCores();
void ShareCoresAmong(int processes);

// While it lives, a library that this thread calls has CpuThreads(), or just one if there are so few multiplications
// that waking the others would cost more.
class LibraryThreads {
 public:
  explicit LibraryThreads(double multiplications);
  LibraryThreads(const LibraryThreads&) = delete;
  LibraryThreads& operator=(const LibraryThreads&) = delete;
  ~LibraryThreads();

  int count() const { return count_; }

 private:
  int before_;
  int count_;
};

}  // namespace framework
