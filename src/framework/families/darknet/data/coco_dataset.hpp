// Reads a whole data set from one annotation file in COCO's format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "framework/families/darknet/data/dataset.hpp"

namespace framework::darknet {

// Returns the source if it is a .json file, or the annotation file that an export has left in that folder.
std::optional<std::filesystem::path> FindCocoFile(const std::filesystem::path& source);

struct CocoDataset {
  std::vector<LabelledImage> images;  // A crowd is a difficult box.
  std::vector<std::string> names;     // The categories in the order of their ids, which gives the classes' numbers.
};

// Throws unless there is a category for each of the classes. A first one more is dropped if no box has it.
CocoDataset ReadCocoDataset(const std::filesystem::path& file, int classes);

}  // namespace framework::darknet
