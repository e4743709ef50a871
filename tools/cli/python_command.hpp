// Commands that are written in Python. Their flags are parsed here like any others, and python/caffe/_commands.py runs
// them.
#pragma once

#include <filesystem>

#include "tools/cli/command.hpp"

namespace framework::tools {

struct Python {
  std::filesystem::path executable;
  std::filesystem::path packages;  // The folder that holds `caffe`.
};

// Chooses the Python for RunInPython. The default is the Python of the build, with the package beside the library.
void UsePython(Python python);

// Replaces this process with a Python that gets the flags that were given, and the operands.
[[noreturn]] void RunInPython(const Command& command, const Operands& operands);

}  // namespace framework::tools
