// Reads a detector's images and boxes. A source is a list of images or a folder of them, where each image has a label
// file, or else a COCO annotation file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "framework/box.hpp"
#include "framework/core/problems.hpp"
#include "framework/image.hpp"

namespace framework::darknet {

struct LabelledBox {
  int label = 0;
  detection::Box box;
};

struct LabelledImage {
  std::filesystem::path file;
  Origin listed_at;
  std::vector<LabelledBox> boxes;
  std::vector<LabelledBox> difficult;  // Finding one of these is neither right nor wrong.

  void Read(Colour colour, Image& image) const;  // An error names the list's line too.
};

// Parses a line of a label file: `class x y width height`. With `takes_polygons` it may also be `class x y x y ...`,
// with three or more corners, which stands for the box around them.
LabelledBox ParseLabelLine(const std::string& line, const Origin& origin, bool takes_polygons = false);
std::vector<LabelledBox> ReadLabelFile(const std::filesystem::path& file, int classes, Problems& problems,
                                       bool takes_polygons = false);

// Returns the places where an image's label file may be. The first is the one where Darknet looks.
std::vector<std::filesystem::path> LabelPlaces(const std::filesystem::path& image);
std::optional<std::filesystem::path> FindLabelFile(const std::filesystem::path& image);

using Sources = std::vector<std::filesystem::path>;

struct ImageNeeds {
  static constexpr int kAnyClasses = 1 << 24;

  int classes = kAnyClasses;
  bool pixels = true;  // The images' files have to exist.
  bool labels = true;
};

// An image without a label file shows nothing. Throws an error that lists the missing images and the faulty labels, or
// if no image has a label file.
std::vector<LabelledImage> ReadLabelledImages(const Sources& sources, const ImageNeeds& needs);

}  // namespace framework::darknet
