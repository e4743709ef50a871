// Reads text files that list one image on each line.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace framework {

struct ListedImage {
  std::string name;  // The path as it is written in the list.
  int line = 0;
  std::optional<int> label;
};

// Lines are `path label`, split at the last spaces, tabs, comma or semicolon. Either may be in quotes. Either all lines
// have a label, or none. Throws if there is no line.
std::vector<ListedImage> ReadImageList(const std::filesystem::path& list);

struct ListedPair {
  std::string image;
  std::string second;  // A path or a label. It is empty if the line has only an image.
  int line = 0;
};

// Lines are split after the image's extension, so both paths may have spaces. Throws if there is no line.
std::vector<ListedPair> ReadPairList(const std::filesystem::path& list);

// Looks for `root` + `name` in the working directory, and then beside the list. Failing that, it tries again with a
// slash between the two, and with backslashes turned into slashes. If no such file exists, it returns `root` + `name`.
std::filesystem::path FindListedFile(const std::string& root, const std::string& name,
                                     const std::filesystem::path& list);

}  // namespace framework
