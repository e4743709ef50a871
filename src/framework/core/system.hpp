// What loading a plugin or starting a program needs from the system.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace framework {

// Where this library lies. Its plugins are beside it, and the Python package is in ../python.
std::filesystem::path LibraryFolder();

// A list that ends in null, as exec and posix_spawn take. It points into the strings.
std::vector<char*> CStrings(std::vector<std::string>& strings);

}  // namespace framework
