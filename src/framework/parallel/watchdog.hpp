// Ends a process that would otherwise wait for ever on a rank that is gone.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <thread>

namespace framework {

// Nothing can be thrown into a thread that waits inside MPI or CUDA. So once `trouble` has had something to say for as
// long as `patience`, this prints it and exits with status 1. It is asked from another thread, ten times a second.
class Watchdog {
 public:
  Watchdog(std::function<std::string()> trouble, std::chrono::milliseconds patience);

 private:
  std::jthread thread_;
};

// False too for one that has ended, and that its parent has yet to wait for.
bool ProcessIsAlive(pid_t process);

}  // namespace framework
