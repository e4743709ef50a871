#include "framework/families/darknet/data/data_yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <map>

#include "framework/io/files.hpp"

namespace framework::darknet {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxBytes = 16 << 20;

class YamlReader {
 public:
  YamlReader(fs::path file, const std::string& text) : file_(std::move(file)), root_(YAML::Load(text)) {}

  DataYaml Read() const {
    if (!root_.IsMap() || !root_["names"])
      throw Error(Origin(file_.string()), "has no key names; use the data.yaml of a YOLO data set");
    if (root_["kpt_shape"]) Fail(root_["kpt_shape"], "this is a data set of poses; export one of boxes");
    DataYaml data{SourcesOf("train"), SourcesOf(root_["val"] ? "val" : "valid"), Names()};
    if (root_["nc"] && root_["nc"].as<std::size_t>() != data.names.size()) {
      Fail(root_["nc"], Text("nc is ", root_["nc"].Scalar(), ", but there are ", data.names.size(), " names"));
    }
    return data;
  }

 private:
  [[noreturn]] void Fail(const YAML::Node& node, const std::string& problem) const {
    throw Error(Origin(file_.string(), node.Mark().line + 1), problem);
  }

  std::vector<std::string> Names() const {
    const YAML::Node names = root_["names"];
    if (names.size() == 0) Fail(names, "names has to list the classes");
    if (names.IsSequence()) return names.as<std::vector<std::string>>();
    std::vector<std::string> list;
    for (const auto& [label, name] : names.as<std::map<int, std::string>>()) {
      if (label != std::ssize(list)) Fail(names, Text("names lacks class ", list.size(), "; number them from 0"));
      list.push_back(name);
    }
    return list;
  }

  Sources SourcesOf(const char* key) const {
    const YAML::Node node = root_[key];
    if (!node || node.IsNull()) return {};
    Sources sources;
    for (const std::string& entry :
         node.IsSequence() ? node.as<std::vector<std::string>>() : std::vector{node.as<std::string>()}) {
      sources.push_back(Find(entry));
    }
    return sources;
  }

  // `path` often names a folder of the machine that exported the files, and some tools put a "../" too many before each
  // entry.
  fs::path Find(const std::string& entry) const {
    const fs::path folder = file_.parent_path();
    const fs::path root = root_["path"] && root_["path"].IsScalar() ? root_["path"].Scalar() : "";
    for (const fs::path& place : {folder / root / entry, folder / entry,
                                  folder / entry.substr(entry.starts_with("../") ? 3 : 0), root / entry}) {
      if (std::error_code ignored; fs::exists(place, ignored)) return place;
    }
    return entry;
  }

  fs::path file_;
  YAML::Node root_;
};

}  // namespace

DataYaml ReadDataYaml(const fs::path& file) {
  const std::string text = ReadText(file, "a data.yaml");
  if (text.size() > kMaxBytes)
    throw Error(Origin(file.string()), "is larger than 16 MiB, which is the limit of a data.yaml");
  try {
    return YamlReader(file, text).Read();
  } catch (const YAML::Exception& error) {
    throw Error(Origin(file.string(), error.mark.line + 1),
                Text("this is not the YAML of a YOLO data set: ", error.msg));
  }
}

}  // namespace framework::darknet
