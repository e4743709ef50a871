// Turns signals into requests that a solver picks up between iterations.
#pragma once

#include <csignal>
#include <utility>
#include <vector>

#include "framework/solver.hpp"

namespace framework::tools {

// Only one watcher may exist at a time. SIGTERM always asks to stop.
class SignalWatcher {
 public:
  SignalWatcher(SolverAction on_sigint, SolverAction on_sighup);
  SignalWatcher(const SignalWatcher&) = delete;
  SignalWatcher& operator=(const SignalWatcher&) = delete;
  ~SignalWatcher();

  // Returns the action that the signals since the last call ask for.
  static SolverAction TakeAction();

 private:
  void Install(int signal, void (*handler)(int));

  std::vector<std::pair<int, struct sigaction>> previous_;
};

}  // namespace framework::tools
