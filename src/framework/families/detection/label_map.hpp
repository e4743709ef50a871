// The names of a detector's classes.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "framework/error.hpp"

namespace framework::detection {

using ClassNames = std::map<int, std::string>;

// Returns the name of a class, or its number if it has no name.
std::string NameOf(int label, const ClassNames& names);

struct LabelMap {
  std::map<std::string, int> labels;  // The label of each name. Several names may share a label.
  ClassNames names;                   // The first name of each label.
  ClassNames display_names;           // The display_name of each label, or its name if it has none.
  std::map<int, Origin> origins;      // Where each label is first named.
  bool is_list = false;               // Whether the labels are the numbers of lines.

  // Throws unless a list has a line for each of the net's classes. 0 means that their number is unknown.
  void FitTo(int classes);

  // Names keep the bytes that the file has. These two throw unless all are UTF-8, which JSON and XML need.
  ClassNames Utf8Names() const;
  ClassNames Utf8DisplayNames() const;
};

// Reads `item { name: "cat" label: 1 }` entries, or a list with one name on each line, the first of which is label 0.
// If a name is given twice, the last label wins, unless `unique_names` makes that an error.
LabelMap ReadLabelMap(const std::filesystem::path& file, bool unique_names = false);

}  // namespace framework::detection
