// The commands, one a file. cli/main.cpp has the table of them.
#pragma once

#include "tools/cli/command.hpp"

namespace framework::tools {

Command TrainCommand();
Command TestCommand();
Command TimeCommand();
Command DeviceQueryCommand();

}  // namespace framework::tools
