// The log of a Python process: as the tools write it, but without the chatter of loading unless that is asked for.
#pragma once

#include <optional>

#include "python/bindings/threads.hpp"
#include "tools/cli/console.hpp"

namespace framework::python {

// Call with the GIL. Leaves the log alone if the program has set it up.
void StartLog();

// Drops this thread's INFO lines, unless the user has chosen a log level.
class WhileLoading {
 public:
  WhileLoading();

 private:
  std::optional<tools::QuietLog> quiet_;
};

void BindLog(nb::module_& module);

}  // namespace framework::python
