// Describes a command to the dispatcher: its name, help, flags and entry point.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace framework::tools {

using Operands = std::vector<std::string>;  // The arguments that follow no flag.

struct Command {
  std::string name;
  std::string summary;  // One line, for the list of commands.
  std::string usage;    // What follows the name in a typical call.
  std::string details;  // Further text for the command's --help.
  // These are names of gflags flags. Any other flag is refused, except for glog's.
  std::vector<std::string> required_flags;
  std::vector<std::string> optional_flags;
  void (*run)() = nullptr;  // Throws if it fails.

  // A command that takes operands sets the members below instead of `run`.
  std::size_t min_operands = 0;
  std::size_t max_operands = 0;
  void (*run_on)(const Operands& operands) = nullptr;

  // A command that stands in for another program may translate that program's spellings. It gets all its arguments.
  std::vector<std::string> (*respell)(std::vector<std::string> arguments) = nullptr;
};

}  // namespace framework::tools
