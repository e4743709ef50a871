// Ends a process that would otherwise wait for ever on a rank that is gone.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <thread>

namespace framework {

// Nothing can be thrown into a thread that waits inside MPI or CUDA. So once `failure` has kept returning a message for
// as long as `patience`, the watchdog prints it and exits with status 1. Another thread calls `failure` ten times a
// second.
class Watchdog {
 public:
  Watchdog(std::function<std::string()> failure, std::chrono::milliseconds patience);

 private:
  std::jthread thread_;
};

// Returns false for a zombie too: a process that has ended, and that its parent has yet to wait for.
bool ProcessIsAlive(pid_t process);

}  // namespace framework
