// What a command tells the dispatcher about itself.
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
  std::string details;  // More for its --help.
  // The names of gflags flags. Any other flag is refused, bar glog's.
  std::vector<std::string> required_flags;
  std::vector<std::string> optional_flags;
  void (*run)() = nullptr;  // Throws if it fails.

  // A command that takes operands has these instead of `run`.
  std::size_t least_operands = 0;
  std::size_t most_operands = 0;
  void (*run_on)(const Operands& operands) = nullptr;
};

}  // namespace framework::tools
