#include "tools/cli/signals.hpp"

#include <atomic>

#include "framework/parallel/mpi.hpp"

namespace framework::tools {
namespace {

static_assert(std::atomic<bool>::is_always_lock_free, "handlers may not take locks");
std::atomic<bool> stop_requested = false;
std::atomic<bool> snapshot_requested = false;

using Handler = void (*)(int);

Handler HandlerFor(SolverAction action) {
  if (action == SolverAction::kStop) return [](int /*signal*/) { stop_requested = true; };
  if (action == SolverAction::kSnapshot) return [](int /*signal*/) { snapshot_requested = true; };
  return SIG_IGN;
}

}  // namespace

SignalWatcher::SignalWatcher(SolverAction on_sigint, SolverAction on_sighup) {
  stop_requested = false;
  snapshot_requested = false;
  Install(SIGINT, HandlerFor(on_sigint));
  Install(SIGHUP, HandlerFor(on_sighup));
  Install(SIGTERM, HandlerFor(SolverAction::kStop));
  // Ctrl-C also ends the `tee` that reads the log, and the next line must not kill the run before its snapshot.
  Install(SIGPIPE, SIG_IGN);
  // Open MPI's launcher ends a job with SIGCONT, a second later with SIGTERM, and after another with SIGKILL. A
  // snapshot at the first of these has twice the time.
  if (MpiIsRunning()) Install(SIGCONT, HandlerFor(SolverAction::kSnapshot));
}

SignalWatcher::~SignalWatcher() {
  for (const auto& [signal, action] : previous_) sigaction(signal, &action, nullptr);
}

SolverAction SignalWatcher::TakeAction() {
  if (snapshot_requested.exchange(false)) return SolverAction::kSnapshot;
  return stop_requested.exchange(false) ? SolverAction::kStop : SolverAction::kNone;
}

void SignalWatcher::Install(int signal, Handler handler) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, &previous_.emplace_back(signal, action).second);
}

}  // namespace framework::tools
