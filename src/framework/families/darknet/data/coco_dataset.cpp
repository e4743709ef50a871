#include "framework/families/darknet/data/coco_dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "framework/io/files.hpp"

namespace framework::darknet {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Event = json::parse_event_t;

// Takes each image, annotation and category from the parser as soon as it is complete, and has the parser discard it.
// So a file takes little more memory than its text.
class CocoReader {
 public:
  explicit CocoReader(const fs::path& file) : origin_(file.string()) {
    try {
      static_cast<void>(
          json::parse(ReadText(file, "a COCO annotation file"), std::bind_front(&CocoReader::Keeps, this)).size());
    } catch (const json::exception& error) {
      const std::string_view reason = error.what();
      throw Error(origin_, Text("is not JSON in COCO's format",
                                list_.empty() ? "" : Text(", at item ", item_, " of \"", list_, '"'), ": ",
                                reason.substr(reason.find("] ") + 2, 200)));
    }
    if (images_.empty() || categories_.empty()) {
      throw Error(origin_, R"(lacks the list "images" or "categories"; export the data set in COCO's format)");
    }
  }

  CocoDataset Finish(int classes) && {
    const auto is_of_first = [&](const Annotation& annotation) {
      return annotation.category == categories_.begin()->first;
    };
    if (std::ssize(categories_) == classes + 1 && std::ranges::none_of(annotations_, is_of_first))
      categories_.erase(categories_.begin());
    if (classes != ImageNeeds::kAnyClasses && std::ssize(categories_) != classes) {
      throw Error(origin_, Text("has ", categories_.size(), " categories, but the net has ", classes,
                                " classes; make them equal"));
    }
    CocoDataset dataset{.images = std::move(images_)};
    std::map<std::int64_t, int> labels;
    for (const auto& [id, name] : categories_) {
      labels[id] = static_cast<int>(dataset.names.size());
      dataset.names.push_back(name);
    }
    Problems problems;
    for (std::size_t i = 0; i < annotations_.size(); ++i) {
      const Annotation& annotation = annotations_[i];
      const auto complain = [&](const auto&... parts) { problems.Add({origin_, Text("annotation ", i, parts...)}); };
      const auto image = places_.find(annotation.image);
      if (image == places_.end() || !labels.contains(annotation.category)) {
        complain(" has the image_id ", annotation.image, " and the category_id ", annotation.category,
                 ", but one of them is not listed");
        continue;
      }
      const auto& [index, width, height] = image->second;
      const detection::Box box = detection::Scaled(annotation.box, 1 / width, 1 / height);
      if (!(box.width() >= 0 && box.height() >= 0 && std::isfinite(box.area())) ||
          (box.has_area() && !detection::Clamped(box).has_area())) {
        complain(" has a bbox of negative size, or outside its image; give left, top, width and height in pixels");
      }
      (annotation.is_crowd ? dataset.images[index].difficult : dataset.images[index].boxes)
          .push_back({labels.at(annotation.category), box});
    }
    problems.ThrowIfAny();
    return dataset;
  }

 private:
  struct Annotation {
    std::string image;
    std::int64_t category;
    detection::Box box;
    bool is_crowd;
  };
  struct Place {
    std::size_t index;
    float width;
    float height;
  };

  // The root has depth 0, its lists depth 1, and their items depth 2.
  bool Keeps(int depth, Event event, const json& value) {
    constexpr int kMaxDepth = 64;
    if (depth > kMaxDepth) throw Error(origin_, Text("is nested more than ", kMaxDepth, " deep, which is the limit"));
    if (event == Event::key && depth == 1) {
      list_ = value.get<std::string>().substr(0, 60);
      item_ = 0;
      return IsInUsedList();
    }
    if (event == Event::key) return value != "segmentation" && value != "keypoints";
    if (depth != 2 || event == Event::object_start) return true;
    if (IsInUsedList()) Take(value);
    ++item_;
    return false;
  }

  bool IsInUsedList() const { return list_ == "images" || list_ == "annotations" || list_ == "categories"; }

  void Take(const json& item) {
    if (list_ == "annotations") {
      const auto [x, y, width, height] = item.at("bbox").get<std::array<float, 4>>();
      const json crowd = item.value("iscrowd", json(0));
      annotations_.push_back({item.at("image_id").dump(),
                              IdOf(item.at("category_id")),
                              {x, y, x + width, y + height},
                              crowd == 1 || crowd == true});
    } else if (list_ == "categories") {
      if (!categories_.try_emplace(IdOf(item.at("id")), item.at("name").get<std::string>()).second)
        FailAtItem("has the id of an earlier one");
    } else {
      const Place place{images_.size(), item.at("width").get<float>(), item.at("height").get<float>()};
      if (!(std::min(place.width, place.height) >= 1)) FailAtItem("needs a width and a height above 0");
      if (!places_.try_emplace(item.at("id").dump(), place).second) FailAtItem("has the id of an earlier one");
      images_.push_back({item.at("file_name").get<std::string>(), origin_});
    }
  }

  std::int64_t IdOf(const json& id) const {
    if (!id.is_number_integer()) FailAtItem("needs a whole number as its category's id");
    return id.get<std::int64_t>();
  }

  [[noreturn]] void FailAtItem(const char* problem) const {
    throw Error(origin_, Text("item ", item_, " of \"", list_, "\" ", problem));
  }

  Origin origin_;
  std::string list_;
  std::size_t item_ = 0;
  std::vector<LabelledImage> images_;
  std::map<std::string, Place> places_;
  std::vector<Annotation> annotations_;
  std::map<std::int64_t, std::string> categories_;
};

// COCO itself has annotations/instances_val2017.json beside val2017/, and labelling tools vary that.
fs::path FindFolderOfImages(const fs::path& file, const fs::path& first_image) {
  const std::string stem = file.stem();
  const std::string split = stem.substr(stem.find('_') + 1);
  for (const fs::path& base : {file.parent_path(), file.parent_path() / ".."}) {
    for (const fs::path& folder : {base, base / split, base / "images" / split, base / "images", base / "data"}) {
      if (std::error_code ignored; fs::exists(folder / first_image, ignored)) return folder;
    }
  }
  return {};
}

}  // namespace

std::optional<fs::path> FindCocoFile(const fs::path& source) {
  if (source.extension() == ".json") return source;
  const fs::path inside = source / "_annotations.coco.json";
  std::error_code ignored;
  return fs::exists(inside, ignored) ? std::optional(inside) : std::nullopt;
}

CocoDataset ReadCocoDataset(const fs::path& file, int classes) {
  CocoDataset dataset = CocoReader(file).Finish(classes);
  const fs::path folder = FindFolderOfImages(file, dataset.images.front().file);
  for (LabelledImage& image : dataset.images) image.file = folder / image.file;
  return dataset;
}

}  // namespace framework::darknet
