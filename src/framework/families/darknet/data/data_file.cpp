#include "framework/families/darknet/data/data_file.hpp"

#include <algorithm>

#include "framework/core/units.hpp"
#include "framework/families/darknet/data/coco_dataset.hpp"
#include "framework/families/darknet/data/data_yaml.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image_list.hpp"

namespace framework::darknet {
namespace {

namespace fs = std::filesystem;

fs::path DescriptionIn(const fs::path& folder) {
  for (const char* name : {"data.yaml", "dataset.yaml", "train/_annotations.coco.json"}) {
    if (Exists(folder / name)) return folder / name;
  }
  throw Error(Origin(folder.string()),
              "is a folder without a data.yaml; name a .data file, a data.yaml or a COCO annotation file");
}

// Returns the file that has "valid" or "val" in place of the last "train" of this one's path, if there is one.
Sources ValidFileBeside(const fs::path& train) {
  const std::size_t found = train.string().rfind("train");
  for (const char* word : {"valid", "val"}) {
    if (found == std::string::npos) break;
    if (const fs::path file = train.string().replace(found, 5, word); Exists(file)) return {file};
  }
  return {};
}

detection::LabelMap MapOf(const std::vector<std::string>& names, const Origin& origin) {
  detection::LabelMap map{.is_list = !names.empty()};
  for (int label = 0; label < std::ssize(names); ++label) {
    map.labels[names[label]] = label;
    map.names[label] = map.display_names[label] = names[label];
    map.origins[label] = origin;
  }
  return map;
}

}  // namespace

DataFile::DataFile(const fs::path& file) : keys_("", Origin(file.string())) {
  const fs::path description = fs::is_directory(file) ? DescriptionIn(file) : file;
  if (description.extension() == ".yaml" || description.extension() == ".yml") {
    DataYaml yaml = ReadDataYaml(description);
    is_export_ = true;
    train_ = std::move(yaml.train);
    valid_ = std::move(yaml.valid);
    names_ = std::move(yaml.names);
  } else if (FindCocoFile(description)) {
    is_export_ = true;
    train_ = {description};
    valid_ = ValidFileBeside(description);
  } else {
    keys_ = ReadKeyValues(description, "a .data file");
    CheckSpelling();
  }
}

void DataFile::CheckSpelling() const {
  Problems problems;
  for (const Section::Entry& entry : keys_.entries()) {
    for (const std::string key : {"classes", "train", "valid", "names", "backup", "difficult"}) {
      if (entry.key == key && entry.contradicted_at != 0) {
        problems.Add({keys_.origin().AtLine(entry.contradicted_at),
                      Text(key, " has another value on line ", entry.line, "; keep one")});
      }
      const bool resembles = entry.key.starts_with(key.substr(0, 3)) || !DidYouMean(entry.key, {key}).empty();
      if (!resembles || keys_.Has(key)) continue;
      problems.Add(
          {keys_.origin().AtLine(entry.line), Text('"', entry.key, "\" is no key; did you mean \"", key, "\"?")});
    }
  }
  problems.ThrowIfAny();
}

fs::path DataFile::Folder(const char* key) const { return Unquote(keys_.Word(key, key)); }

void DataFile::RequireClasses(int classes) const {
  if (!names_.empty()) ReadNames(classes);
  if (keys_.Integer("classes", classes, 1) == classes) return;
  keys_.Fail("classes", Text(" differs from classes=", classes, " at the end of the net; make them equal"));
}

Sources DataFile::TrainSources() const { return is_export_ ? Existing(train_, "train") : Sources{Named("train")}; }

Sources DataFile::ValidSources() const {
  if (keys_.Has("valid")) return {Named("valid")};
  return valid_.empty() ? TrainSources() : Existing(valid_, "val");
}

Sources DataFile::Existing(const Sources& sources, const char* key) const {
  if (sources.empty())
    throw Error(keys_.origin(), Text("has no key ", key, "; add one such as \"", key, ": ", key, "/images\""));
  for (const fs::path& source : sources) {
    if (!Exists(source)) throw Error(keys_.origin(), Text(key, " names ", source, ", which does not exist"));
  }
  return sources;
}

std::vector<LabelledImage> DataFile::ReadValidImages(int classes) const {
  std::vector<LabelledImage> images = ReadLabelledImages(ValidSources(), {.classes = classes});
  if (!keys_.Has("difficult")) return images;
  const fs::path list = Named("difficult");
  const std::vector<ListLine> lines = ReadList(list);
  if (lines.size() != images.size()) {
    keys_.Fail("difficult",
               Text(" has ", Plural(std::ssize(lines), "line"), ", but needs one for each of ", images.size()));
  }
  Problems problems;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const fs::path named = Unquote(lines[i].text);  // Only its label file has to exist.
    std::optional<fs::path> labels = FindLabelFile(named);
    if (!labels) labels = FindLabelFile(list.parent_path() / named);
    if (labels) images[i].difficult = ReadLabelFile(*labels, classes, problems);
  }
  problems.ThrowIfAny();
  return images;
}

detection::LabelMap DataFile::ReadNames(int classes) const {
  detection::LabelMap names = MapOf(names_, keys_.origin());
  const fs::path train = !is_export_      ? FindListedFile("", keys_.Word("train", ""), keys_.origin().file())
                         : train_.empty() ? ""
                                          : train_[0];
  if (keys_.Has("names") || keys_.Has("labels")) {
    names = detection::ReadLabelMap(Named(keys_.Has("names") ? "names" : "labels"));
  } else if (const std::optional<fs::path> coco = FindCocoFile(train); coco && names_.empty()) {
    names = MapOf(ReadCocoDataset(*coco, classes > 0 ? classes : ImageNeeds::kAnyClasses).names, keys_.origin());
  }
  names.FitTo(classes);
  return names;
}

fs::path DataFile::Named(const char* key) const {
  if (!keys_.Has(key)) keys_.Fail(key, Text(" is missing; add a line such as ", key, "=data/", key, ".txt"));
  fs::path file = FindListedFile("", std::string(Unquote(keys_.Word(key, ""))), keys_.origin().file());
  if (!Exists(file)) keys_.Fail(key, " is neither in the working directory nor beside this file");
  return file;
}

}  // namespace framework::darknet
