// The entry to the command-line tools, for the executables and for Python's `caffe` command.
#pragma once

#include <string_view>

namespace framework::tools {

// Runs the command that the arguments name, or `command` if one is given, and returns the exit status. Failures are
// reported on standard error, never thrown. Flags and signal handlers are as before when it returns.
int Main(int argc, char** argv, std::string_view command = {});

}  // namespace framework::tools
