// What loading a plugin or starting a program needs from the system.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace framework {

// Returns the folder of this library. Its MPI module is beside it, and the Python package is in ../python.
std::filesystem::path LibraryFolder();

// Returns a null-terminated list of pointers into the strings, as exec and posix_spawn take.
std::vector<char*> CStrings(std::vector<std::string>& strings);

}  // namespace framework
