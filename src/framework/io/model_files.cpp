#include "framework/io/model_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/io/files.hpp"
#include "framework/io/prototxt.hpp"

namespace framework {
namespace {

class ModelFolder {
 public:
  explicit ModelFolder(std::filesystem::path folder) : folder_(std::move(folder)) {
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && entry.is_regular_file()) names_.insert(name);
    }
  }

  // Returns the file that the first matching pattern picks, or an empty path.
  std::filesystem::path Find(std::initializer_list<std::string_view> patterns, const char* remedy) const {
    for (const std::string_view pattern : patterns) {
      const std::vector<std::string> found = Matching({pattern});
      if (found.size() > 1) Fail(Text("has both ", found[0], " and ", found[1], "; ", remedy));
      if (!found.empty()) return folder_ / found[0];
    }
    return {};
  }

  // Of the snapshots of one run, the latest counts.
  std::filesystem::path Weights() const {
    constexpr char kRemedy[] = "choose with --weights";
    if (auto own = Find({"weights.caffemodel", "*_best.weights", "*_final.weights"}, kRemedy); !own.empty()) return own;
    std::map<std::string, std::string> latest;  // By the part of the name before "_iter_".
    for (const std::string& name : Matching({"*.caffemodel", "*.caffemodel.h5", "*.weights", "*.params"})) {
      std::string& kept = latest[name.substr(0, name.rfind("_iter_"))];
      if (IterationOf(name) >= IterationOf(kept)) kept = name;
    }
    if (latest.size() > 1) Fail(Text("has the weights of several runs; ", kRemedy));
    if (latest.empty()) {
      const std::filesystem::path solver = Find({"solver.prototxt"}, "");
      Fail(solver.empty() ? "has no weights; give them with --weights"
                          : Text("has no weights; train them with `caffe train --solver ", solver.string(), '`'));
    }
    return folder_ / latest.begin()->second;
  }

  [[noreturn]] void Fail(const std::string& problem) const { throw Error(Origin(folder_.string()), problem); }

 private:
  // A pattern is a name, or a star and the end of a name.
  std::vector<std::string> Matching(std::initializer_list<std::string_view> patterns) const {
    std::vector<std::string> found;
    for (const std::string& name : names_) {
      const auto matches = [&](std::string_view pattern) {
        return pattern.starts_with('*') ? name.ends_with(pattern.substr(1)) : name == pattern;
      };
      if (std::ranges::any_of(patterns, matches)) found.push_back(name);
    }
    return found;
  }

  static long long IterationOf(const std::string& name) {
    constexpr std::string_view kMark = "_iter_";
    const std::size_t at = name.rfind(kMark);
    return at == std::string::npos ? 0 : std::strtoll(name.c_str() + at + kMark.size(), nullptr, 10);
  }

  std::filesystem::path folder_;
  std::set<std::string> names_;
};

}  // namespace

ModelFiles FindModelFiles(const std::filesystem::path& model, const std::filesystem::path& weights) {
  if (std::error_code ignored; !std::filesystem::is_directory(model, ignored)) return {model, weights};
  const ModelFolder folder(model);
  ModelFiles files;
  files.net = folder.Find(
      {"deploy.prototxt", "*deploy.prototxt", "train_test.prototxt", "*.cfg", "*-symbol.json", "*.prototxt"},
      "name the net deploy.prototxt, or give its file");
  if (files.net.empty()) folder.Fail("has no net; a model's folder holds a deploy.prototxt, a cfg or a symbol");
  files.weights = weights.empty() ? folder.Weights() : weights;
  files.labels = folder.Find({"labels.txt", "labelmap.prototxt", "*.names"}, "name the classes' file labels.txt");
  files.preprocessing = folder.Find({"preprocessing.prototxt"}, "");
  return files;
}

Origin ReadPreprocessing(const std::filesystem::path& file, caffe::TransformationParameter& transform) {
  const Origin origin = ParsePrototxt(ReadText(file, "the fields of a transform_param"), file.string(), transform);
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  caffe::TransformationParameter::GetReflection()->ListFields(transform, &fields);
  const std::set<std::string_view> fixed = {"resize_param", "crop_size",  "crop_h",    "crop_w", "rgb",
                                            "mean_file",    "mean_value", "std_value", "scale"};
  for (const auto* field : fields) {
    if (fixed.contains(field->name())) continue;
    throw Error(origin.Field(field->name()), Text(field->name(), " is not applied to a model's images; remove it"));
  }
  return origin;
}

}  // namespace framework
