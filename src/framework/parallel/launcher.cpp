#include "framework/parallel/launcher.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include "framework/core/system.hpp"
#include "framework/error.hpp"

namespace framework {
namespace {

// The child processes. The destructor kills those that still run.
class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() {
    std::erase(processes_, kEnded);
    for (const pid_t process : processes_) kill(process, SIGKILL);
    for (const pid_t process : processes_) waitpid(process, nullptr, 0);
  }

  pid_t first() const { return processes_.front(); }

  void Start(const std::filesystem::path& program, std::vector<std::string> arguments,
             std::vector<std::string> environment) {
    for (char* const* variable = environ; *variable != nullptr; ++variable) environment.emplace_back(*variable);
    pid_t process = 0;
    const int error = posix_spawn(&process, program.c_str(), nullptr, nullptr, CStrings(arguments).data(),
                                  CStrings(environment).data());
    if (error != 0) throw Error(Text("rank ", processes_.size(), " cannot be started: ", std::strerror(error)));
    processes_.push_back(process);
  }

  // Returns whether any child still runs. Throws if one has failed.
  bool Poll() {
    bool any = false;
    for (std::size_t rank = 0; rank < processes_.size(); ++rank) {
      int status = 0;
      if (processes_[rank] == kEnded) continue;
      if (waitpid(processes_[rank], &status, WNOHANG) == 0) {
        any = true;
        continue;
      }
      processes_[rank] = kEnded;
      if (status == 0) continue;
      const std::string fate =
          WIFSIGNALED(status) ? Text("was ended by signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ')')
                              : Text("has failed with status ", WEXITSTATUS(status));
      throw Error(Text("rank ", rank, ' ', fate, ", so the other ranks were stopped"));
    }
    return any;
  }

 private:
  static constexpr pid_t kEnded = 0;

  std::vector<pid_t> processes_;
};

std::atomic<pid_t> listener = 0;

class SignalRelay {
 public:
  explicit SignalRelay(pid_t process) {
    listener = process;
    struct sigaction relay{};
    relay.sa_handler = [](int signal) { kill(listener, signal); };
    relay.sa_flags = SA_RESTART;
    for (auto& [signal, action] : previous_) sigaction(signal, &relay, &action);
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (const auto& [signal, action] : previous_) sigaction(signal, &action, nullptr);
  }

 private:
  std::array<std::pair<int, struct sigaction>, 3> previous_{{{SIGINT, {}}, {SIGHUP, {}}, {SIGTERM, {}}}};
};

}  // namespace

void RunRanks(const std::filesystem::path& program, const std::vector<std::string>& arguments,
              const std::vector<std::vector<std::string>>& environments) {
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it were ignored, no exit status would be kept.
  Children children;
  for (const std::vector<std::string>& environment : environments) children.Start(program, arguments, environment);
  const SignalRelay relay(children.first());
  while (children.Poll()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace framework
