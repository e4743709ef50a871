// How many of OpenMP's threads this process and the libraries that it calls may use.
#pragma once

#include <filesystem>
#include <optional>

#include "framework/kit/cpu/threads.hpp"

namespace framework {

// Returns the CPU quota of the process's control groups in cores, rounded up, if they set one. `root` is "/", except in
// tests.
std::optional<int> CpuQuota(const std::filesystem::path& root);
// Returns how many threads can run at once, given the affinity, the quota and the processes that share them.
int AvailableCores();
void ShareCoresAmong(int processes);

// While this object lives, a library that this thread calls gets CpuThreads() threads. It gets one if there are so few
// multiplications that waking the others would cost more.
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
