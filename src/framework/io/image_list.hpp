// Text files that list images, one a line.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace framework {

struct ListedImage {
  std::string name;  // As the list has it.
  int line = 0;
  int label = 0;
};

// Lines are `path label`, split at the last spaces, tabs, comma or semicolon. Either may be in quotes. If no line has a
// label, all get 0. Throws if there is no line.
std::vector<ListedImage> ReadImageList(const std::filesystem::path& list);

// `root` and `name` joined as they are, from the working directory or else beside the list. Failing that, with a slash
// between them and for each backslash. Gives the first of these if none exists.
std::filesystem::path FindListedFile(const std::string& root, const std::string& name,
                                     const std::filesystem::path& list);

}  // namespace framework
