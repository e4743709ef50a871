// What loading a plugin, or starting a program or a process, needs from the system.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace framework {

// Returns the folder of this library. Its MPI module is beside it, and the Python package is in ../python.
std::filesystem::path LibraryFolder();

// Returns a null-terminated list of pointers into the strings, as exec and posix_spawn take.
std::vector<char*> CStrings(std::vector<std::string>& strings);

// A closed standard stream would give its descriptor to the next file that is opened, and log lines would end up in
// that file. This occupies such descriptors with something that cannot be written either.
void ReserveStandardDescriptors();

// Does the work in a child process that outlives this one if need be, and waits for it. Returns whether it succeeded.
// The work may read this process's memory, but may use neither the GPU nor other threads.
bool RunDetached(const std::function<void()>& work);

}  // namespace framework
