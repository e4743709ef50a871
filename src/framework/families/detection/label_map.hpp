// The names of a detector's classes.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace framework::detection {

using ClassNames = std::map<int, std::string>;

// The label as text, if it has no name.
std::string NameOf(int label, const ClassNames& names);

struct LabelMap {
  std::map<std::string, int> labels;  // By the names that annotations use. Several may share a label.
  ClassNames names;                   // The first of those for each label.
  ClassNames display_names;           // The same, but for items that have a display_name.
};

// From `item { name: "cat" label: 1 }` entries, or from a list of one name a line, the first being label 0. If a name
// is given twice the last wins, unless `unique_names` makes that an error.
LabelMap ReadLabelMap(const std::filesystem::path& file, bool unique_names = false);

}  // namespace framework::detection
