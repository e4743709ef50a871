// Reads a classifier's images. An image's class is the line of a file of labels that occurs in its path.
#pragma once

#include <filesystem>
#include <vector>

#include "framework/families/darknet/data/dataset.hpp"

namespace framework::darknet {

struct ClassList {
  int classes = 0;
  std::vector<LabelledImage> images;  // They have no boxes.
  std::vector<int> labels;            // The class of each image.
};

// Of several labels in one path, the one that ends last counts, and of those the longest. So "cats_and_dogs/bobcat.jpg"
// shows a bobcat. Throws an error that lists the images that are missing, or have no label.
ClassList ReadClassList(const Sources& sources, const std::filesystem::path& labels_file);

}  // namespace framework::darknet
