// Starts the ranks of one machine, where no MPI launcher does.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace framework {

// Runs the program once for each list of NAME=VALUE, which go before this process's own environment, and waits for all.
// Passes SIGINT, SIGHUP and SIGTERM on to the first. If one fails, it kills the others and throws.
void RunRanks(const std::filesystem::path& program, const std::vector<std::string>& arguments,
              const std::vector<std::vector<std::string>>& environments);

}  // namespace framework
