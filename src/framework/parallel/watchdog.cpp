#include "framework/parallel/watchdog.hpp"

#include <condition_variable>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <mutex>
#include <utility>

#include "framework/error.hpp"

namespace framework {
namespace {

using Clock = std::chrono::steady_clock;

void Watch(const std::stop_token& stop, const std::function<std::string()>& failure,
           std::chrono::milliseconds patience) {
  constexpr std::chrono::milliseconds kInterval(100);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  Clock::time_point last_healthy = Clock::now();
  while (!sleeper.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    if (const std::string message = failure(); message.empty()) {
      last_healthy = Clock::now();
    } else if (Clock::now() - last_healthy > patience) {
      std::cerr << Text("Error: ", message, '\n');
      std::_Exit(EXIT_FAILURE);
    }
  }
}

}  // namespace

Watchdog::Watchdog(std::function<std::string()> failure, std::chrono::milliseconds patience)
    : thread_(Watch, std::move(failure), patience) {}

// The state follows the program's name, which is in parentheses and may hold some itself.
bool ProcessIsAlive(pid_t process) {
  std::string line;
  std::getline(std::ifstream(Text("/proc/", process, "/stat")), line);
  const std::size_t name_end = line.rfind(") ");
  return name_end != std::string::npos && line[name_end + 2] != 'Z' && line[name_end + 2] != 'X';
}

}  // namespace framework
