// Other people's models, which cannot be part of this repository. Tests of them need DEMITASSE_ZOO to name their
// folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace framework::test {

// A file or folder of the zoo. Without a zoo this marks the test as skipped; if the zoo lacks the path, as failed.
std::optional<std::filesystem::path> ZooPathOrSkip(std::string_view path);

}  // namespace framework::test
