// Parses a command line into gflags' variables. gflags' own parser knows nothing of commands, and exits on a mistake.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/command.hpp"

namespace framework::tools {

struct Arguments {
  struct Flag {
    std::string name;
    std::optional<std::string> value;
  };

  std::vector<Flag> flags;
  std::vector<std::string> words;  // The arguments that are neither flags nor their values.
  bool help = false;
  bool version = false;
};

// Takes -flag value, --flag value and --flag=value, and for a switch --flag and --noflag.
Arguments SplitArguments(const std::vector<std::string>& line);

// Throws unless the arguments are what the command takes. `program` is how the user called it.
void SetFlags(const Arguments& arguments, const Command& command, const std::string& program);

}  // namespace framework::tools
