#include "framework/families/darknet/data/class_list.hpp"

#include <functional>
#include <map>
#include <set>
#include <string_view>

#include "framework/io/files.hpp"

namespace framework::darknet {
namespace {

class LabelFinder {
 public:
  explicit LabelFinder(const std::filesystem::path& file) {
    for (const ListLine& line : ReadList(file)) {
      if (!labels_.try_emplace(line.text, size()).second) {
        throw Error(Origin(file.string(), line.number), Text("the label \"", line.text, "\" is given twice; keep one"));
      }
      lengths_.insert(line.text.size());
    }
  }

  int size() const { return static_cast<int>(labels_.size()); }

  std::optional<int> FindIn(std::string_view path) const {
    for (; !path.empty(); path.remove_suffix(1)) {
      for (const std::size_t length : lengths_) {
        if (length > path.size()) continue;
        if (const auto found = labels_.find(path.substr(path.size() - length)); found != labels_.end())
          return found->second;
      }
    }
    return std::nullopt;
  }

 private:
  std::map<std::string, int, std::less<>> labels_;
  std::set<std::size_t, std::greater<>> lengths_;
};

}  // namespace

ClassList ReadClassList(const Sources& sources, const std::filesystem::path& labels_file) {
  const LabelFinder finder(labels_file);
  ClassList list{.classes = finder.size(), .images = ReadLabelledImages(sources, {.labels = false})};
  Problems problems;
  for (const LabelledImage& image : list.images) {
    const std::optional<int> label =
        finder.FindIn(std::filesystem::path(image.file).replace_extension().native() + '.');
    if (!label)
      problems.Add({image.listed_at, Text(image.file, " has none of the lines of ", labels_file, " in its path")});
    list.labels.push_back(label.value_or(0));
  }
  problems.ThrowIfAny();
  return list;
}

}  // namespace framework::darknet
