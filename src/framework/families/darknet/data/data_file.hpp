// Reads the file that describes a data set to a command.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "framework/families/darknet/cfg/cfg.hpp"
#include "framework/families/darknet/data/dataset.hpp"
#include "framework/families/detection/label_map.hpp"

namespace framework::darknet {

// A .data file, a data.yaml, a COCO annotation file, or the folder of an export that has one of the last two. A path in
// a .data file is tried from the working directory, and then beside the file.
class DataFile {
 public:
  // Throws if a key seems to be a misspelling of one that the file lacks.
  explicit DataFile(const std::filesystem::path& file);

  // Throws if the file states another number of classes.
  void RequireClasses(int classes) const;
  // These throw if the key or its file is missing.
  Sources TrainSources() const;
  Sources ValidSources() const;
  std::filesystem::path Named(const char* key) const;
  // Returns the images to score on, with the boxes that the list `difficult` gives them.
  std::vector<LabelledImage> ReadValidImages(int classes) const;
  // The map is empty if the data set has no names. `classes` is 0 if their number is unknown.
  detection::LabelMap ReadNames(int classes) const;
  std::filesystem::path Folder(const char* key) const;  // The default is the folder that is named like the key.
  const Section& keys() const { return keys_; }         // Only a .data file has any.

 private:
  void CheckSpelling() const;
  Sources Existing(const Sources& sources, const char* key) const;

  Section keys_;
  bool is_export_ = false;
  Sources train_;
  Sources valid_;
  std::vector<std::string> names_;
};

}  // namespace framework::darknet
