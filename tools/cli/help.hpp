// The text of --help.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/command.hpp"

namespace framework::tools {

std::string Overview(const std::vector<Command>& commands);
std::string Help(const Command& command, const std::string& program);

// Returns the version, and the optional libraries that were built in.
std::string VersionText();

}  // namespace framework::tools
