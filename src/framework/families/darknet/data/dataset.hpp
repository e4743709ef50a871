// Reads Darknet's data sets. A .data file names lists of images, and each image has a label file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "framework/box.hpp"
#include "framework/families/darknet/cfg/cfg.hpp"
#include "framework/families/detection/label_map.hpp"
#include "framework/image.hpp"

namespace framework::darknet {

struct LabelledImage;

// A .data file. A path in it is tried from the working directory, and then beside the file.
class DataFile {
 public:
  // Throws if a key seems to be a misspelling of one that the file lacks.
  explicit DataFile(const std::filesystem::path& file);

  // Throws if the file states another number of classes.
  void RequireClasses(int classes) const;
  // These throw if the key or its file is missing.
  std::filesystem::path TrainList() const { return Named("train"); }
  std::filesystem::path ValidList() const { return Named(keys_.Has("valid") ? "valid" : "train"); }
  // Returns the images to score on, with the boxes that the list `difficult` gives them.
  std::vector<LabelledImage> ReadValidImages(int classes) const;
  detection::LabelMap ReadNames(int classes) const;  // The map is empty if the file has no `names` key.
  std::filesystem::path BackupFolder() const;

 private:
  std::filesystem::path Named(const char* key) const;

  Section keys_;
};

struct LabelledBox {
  int label = 0;
  detection::Box box;
};

// Parses a line of a label file: `class x y width height`.
LabelledBox ParseLabelLine(const std::string& line, const Origin& origin);

struct LabelledImage {
  std::filesystem::path file;
  Origin listed_at;
  std::vector<LabelledBox> boxes;
  std::vector<LabelledBox> difficult;  // Finding one of these is neither right nor wrong.

  void Read(Colour colour, Image& image) const;  // An error names the list's line too.
};

// Reads a list of images, with their boxes. An image without a label file shows nothing. Throws an error that lists
// the missing images and the faulty labels, or if no image has a label file.
std::vector<LabelledImage> ReadLabelledImages(const std::filesystem::path& list, int classes);

}  // namespace framework::darknet
