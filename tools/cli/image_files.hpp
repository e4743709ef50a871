// The images that a command is given, and the files in which it draws on them.
#pragma once

#include <filesystem>
#include <vector>

namespace framework::tools {

// A folder stands for the images in it, in the order of their names.
std::vector<std::filesystem::path> FindImages(const std::vector<std::filesystem::path>& operands);

// Returns the file in `folder` for each image's drawing, and creates that folder. Throws if a drawing would overwrite
// an image or another drawing.
std::vector<std::filesystem::path> PrepareDrawings(const std::vector<std::filesystem::path>& images,
                                                   const std::filesystem::path& folder);

}  // namespace framework::tools
