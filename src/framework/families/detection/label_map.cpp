#include "framework/families/detection/label_map.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

#include "caffe.pb.h"
#include "framework/core/units.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/files.hpp"
#include "framework/io/prototxt.hpp"

namespace framework::detection {
namespace {

// A blank line stands for a class without a name, as in Darknet.
Origin ParseNames(const std::string& text, const std::string& file, caffe::LabelMap& message) {
  Origin origin(file);
  std::vector<Origin> lines;
  std::istringstream stream(text);
  int number = 1;
  for (std::string line; std::getline(stream, line); ++number) {
    line.erase(0, line.find_first_not_of(" \t"));
    line.erase(line.find_last_not_of(" \t") + 1);
    if (line.empty()) continue;
    caffe::LabelMapItem& item = *message.add_item();
    item.set_name(line);
    item.set_label(number - 1);
    lines.push_back(origin.AtLine(number));
  }
  origin.SetEntries("item", std::move(lines));
  return origin;
}

ClassNames RequireUtf8(ClassNames names, const std::map<int, Origin>& origins) {
  for (const auto& [label, name] : names) {
    if (IsUtf8(name)) continue;
    throw Error(origins.at(label),
                Text("the name of class ", label, " is not in the encoding UTF-8; save the file as UTF-8"));
  }
  return names;
}

}  // namespace

ClassNames LabelMap::Utf8Names() const { return RequireUtf8(names, origins); }
ClassNames LabelMap::Utf8DisplayNames() const { return RequireUtf8(display_names, origins); }

void LabelMap::FitTo(int classes) {
  if (!is_list || classes == 0 || names.rbegin()->first + 1 == classes) return;
  if (std::ssize(names) != classes) {
    throw Error(origins.begin()->second.AtLine(0),
                Text("has ", Plural(std::ssize(names), "name"), ", but the net has ", classes,
                     " classes; use the net's own list, with a line for each class, and for any background"));
  }
  LabelMap packed{.is_list = true};  // The blank lines are mere spacing.
  for (const auto& [line, name] : names) {
    const auto label = static_cast<int>(packed.names.size());
    packed.labels[name] = label;
    packed.names[label] = packed.display_names[label] = name;
    packed.origins[label] = origins.at(line);
  }
  *this = std::move(packed);
}

std::string NameOf(int label, const ClassNames& names) {
  const auto found = names.find(label);
  return found == names.end() ? Text(label) : found->second;
}

LabelMap ReadLabelMap(const std::filesystem::path& file, bool unique_names) {
  const std::string text = ReadText(file, "a label map");
  caffe::LabelMap message;
  const bool is_prototxt = text.find('{') != std::string::npos && text.find("item") != std::string::npos;
  const Origin origin =
      (is_prototxt ? ParsePrototxt(text, file.string(), message) : ParseNames(text, file.string(), message));
  if (message.item().empty()) {
    throw Error(Origin(file.string()), R"(it names no class; add lines such as item { name: "cat" label: 1 })");
  }
  LabelMap map{.is_list = !is_prototxt};
  for (int i = 0; i < message.item_size(); ++i) {
    const caffe::LabelMapItem& item = message.item(i);
    const Origin place = origin.Field("item", i);
    if (!item.has_name() || !item.has_label()) throw Error(place, "this item needs both a name and a label");
    if (item.label() < 0) throw Error(place, Text("the label is ", item.label(), "; use 0 or more"));
    if (!map.labels.insert_or_assign(item.name(), item.label()).second && unique_names) {
      throw Error(place, Text("the name \"", item.name(), "\" is given twice; keep one"));
    }
    map.origins.try_emplace(item.label(), place);
    map.names.try_emplace(item.label(), item.name());
    map.display_names.try_emplace(item.label(), item.has_display_name() ? item.display_name() : item.name());
  }
  return map;
}

}  // namespace framework::detection
