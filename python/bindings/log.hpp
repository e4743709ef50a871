// The log of a Python process. It looks like the tools' log, but omits the messages about loading by default.
#pragma once

#include <optional>

#include "python/bindings/threads.hpp"
#include "tools/cli/console.hpp"

namespace framework::python {

// Sets up the log, unless the program already has. The caller must hold the GIL.
void StartLog();

// Drops this thread's INFO lines, unless the user has chosen a log level.
class QuietLoading {
 public:
  QuietLoading();

 private:
  std::optional<tools::QuietLog> quiet_;
};

void BindLog(nb::module_& module);

}  // namespace framework::python
