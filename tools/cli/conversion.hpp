// Helpers for the commands that read or write databases.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/io/database/writer.hpp"
#include "tools/cli/progress_bar.hpp"
#include "tools/cli/signals.hpp"

namespace framework::tools {

// Accepts "lmdb" or "leveldb", in upper or lower case. `what` is the argument's name, for the error.
Backend ParseBackend(std::string_view what, const std::string& name);
Backend BackendFlag();

// Pads the number with leading zeros, so that keys sort in numerical order.
std::string NumberKey(std::int64_t number, int digits);

// Shows the progress of long work, and lets a signal cancel it. Create it before the output, so that no signal can kill
// the process while a partial output exists.
class CancellableTask {
 public:
  CancellableTask(std::string label, std::int64_t total) : progress_(std::move(label), total) {}

  // Throws after Ctrl-C or SIGTERM, so that what was written so far is removed on the way out.
  void Update(std::int64_t done);

 private:
  SignalWatcher signals_{SolverAction::kStop, SolverAction::kNone};
  ProgressBar progress_;
};

// Moves the databases into place once all of them are on the disk, and logs their sizes.
void CommitAll(const std::vector<DatabaseWriter*>& databases);

int WorkerThreads();
// Calls `body` for each index on all cores. Then throws the error of the lowest index, if there was one.
void InParallel(std::int64_t count, const std::function<void(std::int64_t)>& body);

}  // namespace framework::tools
