// What a command tells the dispatcher about itself.
#pragma once

#include <string>
#include <vector>

namespace framework::tools {

struct Command {
  std::string name;
  std::string summary;  // One line, for the list of commands.
  std::string usage;    // What follows the name in a typical call.
  std::string details;  // More for its --help.
  // The names of gflags flags. Any other flag is refused, bar glog's.
  std::vector<std::string> required_flags;
  std::vector<std::string> optional_flags;
  void (*run)() = nullptr;  // Throws if it fails.
};

}  // namespace framework::tools
