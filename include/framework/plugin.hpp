// Shared libraries that add layer types.
#pragma once

#include <filesystem>

namespace framework {

// Loads a library whose layers register themselves with REGISTER_LAYER. It stays loaded, and loading it again does
// nothing. Throws if it cannot be loaded, was built for another version of Demitasse, or registers nothing.
void LoadPlugin(const std::filesystem::path& file);

}  // namespace framework
