#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "framework/error.hpp"
#include "framework/families/detection/data/annotated_datum.hpp"
#include "framework/families/detection/data/annotation_files.hpp"
#include "framework/families/detection/label_map.hpp"
#include "framework/io/files.hpp"
#include "tools/cli/image_conversion.hpp"
#include "tools/commands/commands.hpp"

DEFINE_string(anno_type, "classification", "detection for boxes, or classification for one label an image");
DEFINE_string(label_type, "xml", "the format of the annotation files: xml, json or txt");
DEFINE_string(label_map_file, "", "the label of each class's name");
DEFINE_bool(check_label, false, "fail if the label map has a name twice");
DEFINE_int32(min_dim, 0, "enlarge an image until its short side has this many pixels");
DEFINE_int32(max_dim, 0, "then shrink it until its long side has this many");

namespace framework::tools {
namespace {

namespace fs = std::filesystem;

constexpr char kSpaces[] = " \t";

detection::AnnotationFormat FormatFlag() {
  if (FLAGS_label_type == "xml") return detection::AnnotationFormat::kVocXml;
  if (FLAGS_label_type == "json") return detection::AnnotationFormat::kCocoJson;
  if (FLAGS_label_type == "txt") return detection::AnnotationFormat::kText;
  throw Error(Text("--label_type is \"", FLAGS_label_type, "\"; use xml, json or txt"));
}

int SideFlag(const char* name, int value) {
  constexpr int kMaxSide = 1 << 14;
  if (value < 0 || value > kMaxSide) throw Error(Text("--", name, " is ", value, "; use 0 to ", kMaxSide));
  return value;
}

// Returns where the image's name ends in a line. Either name may have spaces, so it prefers the gap after an image's
// extension to the first gap.
std::size_t FindGap(const std::string& line) {
  if (line.starts_with('"')) return line.find_first_of(kSpaces, line.find('"', 1));
  const std::size_t first = line.find_first_of(kSpaces);
  for (std::size_t gap = first; gap != std::string::npos; gap = line.find_first_of(kSpaces, gap + 1)) {
    if (ImageFormatOfExtension(fs::path(line.substr(0, gap)).extension().string())) return gap;
  }
  return first;
}

// Puts the corners in order, which a script that mirrors a data set may have swapped.
detection::Box CheckedBox(const detection::Box& corners, const detection::Box& whole, const Origin& origin) {
  const detection::Box box = detection::EnclosingBox(corners, {corners.x2, corners.y2, corners.x1, corners.y1});
  const std::array values = {box.x1, box.y1, box.x2, box.y2};
  if (std::ranges::max(values) < 1.5F &&
      std::ranges::any_of(values, [](float value) { return value != std::trunc(value); })) {
    throw Error(origin, "this box seems to be in fractions of the image; give its corners in pixels");
  }
  if (box.has_area() && !detection::Intersection(box, whole).has_area()) {
    throw Error(origin, Text("this box lies outside its image of ", whole.x2, " by ", whole.y2, " pixels; correct it"));
  }
  return box;
}

// A list of images and their annotation files.
class AnnotatedList {
 public:
  AnnotatedList(std::string root, std::string list) : root_(std::move(root)), list_(std::move(list)) {
    if (!FLAGS_label_map_file.empty()) {
      label_map_ = detection::ReadLabelMap(FLAGS_label_map_file, FLAGS_check_label);
    } else if (format_ != detection::AnnotationFormat::kText) {
      throw Error("--label_map_file is missing; name the file that gives each class its label");
    }
    for (const auto& [number, text] : ReadList(list_)) {
      const std::size_t gap = FindGap(text);
      if (gap == std::string::npos) {
        throw Error(Origin(list_, number), Text('"', text, "\" is one name; add a space and its annotation file"));
      }
      images_.push_back({.name = std::string(Unquote(text.substr(0, gap))), .line = number, .label = -1});
      files_[number] = Unquote(text.substr(text.find_first_not_of(kSpaces, gap)));
    }
    if (images_.empty()) throw Error(Origin(list_), R"(is empty; write lines such as "cat.jpg cat.xml")");
    if (std::ranges::none_of(images_, [this](const ListedImage& image) { return fs::exists(FileOf(image)); })) {
      throw Error(Origin(list_), Text("none of its annotation files exists, such as ", FileOf(images_.front()),
                                      "; check ROOT and the paths"));
    }
  }

  const std::vector<ListedImage>& images() const { return images_; }

  std::vector<detection::GroundTruth> BoxesOf(const ListedImage& image, ImageSize actual) {
    const fs::path file = FileOf(image);
    if (std::error_code ignored; !fs::exists(file, ignored)) {
      LOG_IF(WARNING, absent_++ == 0) << file.string() << " does not exist, so " << image.name << " has no boxes";
      return {};
    }
    const detection::Annotations annotations = detection::ReadAnnotations(file, format_);
    const ImageSize size = annotations.size.value_or(actual);
    if (size.height != size.width && size.height == actual.width && size.width == actual.height) {
      throw Error(
          Origin(file.string()),
          Text("is for an image ", size.width, " wide and ", size.height, " high, but ", image.name,
               " is the other way round, perhaps by its Exif orientation; turn the boxes, or remove the Exif data"));
    }
    LOG_IF(WARNING, size.height != actual.height || size.width != actual.width)
        << file.string() << " is for an image " << size.width << " wide and " << size.height << " high, but "
        << image.name << " is " << actual.width << " by " << actual.height << "; its boxes are stretched to fit";

    const detection::Box whole{0, 0, static_cast<float>(size.width), static_cast<float>(size.height)};
    std::vector<detection::GroundTruth> boxes;
    for (const auto& [name, corners, difficult, line] : annotations.objects) {
      const Origin origin(file.string(), line);
      const int label = LabelOf(name, origin);
      const detection::Box box = CheckedBox(corners, whole, origin);
      if (box.has_area()) {
        boxes.push_back({.label = label, .box = detection::RelativeTo(box, whole), .difficult = difficult});
        continue;
      }
      LOG(WARNING) << Error(origin, Text("dropping the ", name, " box from (", box.x1, ", ", box.y1, ") to (", box.x2,
                                         ", ", box.y2, "), which has no width or no height"))
                          .what();
    }
    boxes_ += std::ssize(boxes);
    return boxes;
  }

  void LogTotals() const {
    LOG(INFO) << "Stored " << boxes_ << " boxes";
    LOG_IF(WARNING, absent_ > 1) << absent_ << " of " << images_.size() << " images have no annotation file";
  }

 private:
  fs::path FileOf(const ListedImage& image) const { return FindListedFile(root_, files_.at(image.line), list_); }

  int LabelOf(const std::string& name, const Origin& origin) const {
    if (format_ == detection::AnnotationFormat::kText) {
      int label = -1;
      const char* end = name.data() + name.size();
      if (std::from_chars(name.data(), end, label).ptr == end && label >= 0) return label;
      if (label_map_.labels.empty())
        throw Error(origin, Text("the label is \"", name, "\"; use a whole number, 0 or more"));
    }
    if (const auto found = label_map_.labels.find(name); found != label_map_.labels.end()) return found->second;
    // Utf8Names throws if the label map is in another encoding, which would explain why the name is not found.
    std::vector<std::string> known;
    for (const auto& entry : label_map_.Utf8Names()) known.push_back(entry.second);
    const std::string guess = DidYouMean(name, known);
    throw Error(origin,
                Text("the class \"", name, "\" is not in ", FLAGS_label_map_file, guess.empty() ? "; add it" : guess));
  }

  std::string root_;
  std::string list_;
  detection::AnnotationFormat format_ = FormatFlag();
  detection::LabelMap label_map_;
  std::vector<ListedImage> images_;
  std::map<int, std::string> files_;  // The annotation file of each line of the list.
  std::atomic<std::int64_t> boxes_ = 0;
  std::atomic<std::int64_t> absent_ = 0;
};

// Without this check, forgetting --anno_type would make each whole line count as the name of an image.
void RefuseAnnotationFiles(const std::string& list) {
  for (const auto& [number, text] : ReadList(list)) {
    if (!text.ends_with(".xml") && !text.ends_with(".json") && !text.ends_with(".txt")) continue;
    throw Error(Origin(list, number), "this line names an annotation file, not a label; add --anno_type detection");
  }
}

void ConvertAnnoset(const Operands& operands) {
  ConversionOptions options{.min_side = SideFlag("min_dim", FLAGS_min_dim),
                            .max_side = SideFlag("max_dim", FLAGS_max_dim),
                            .store_as_seen = true};
  if (FLAGS_anno_type == "classification") {
    RefuseAnnotationFiles(operands[1]);
    options.wrap = [](const ListedImage&, ImageSize, const std::string& datum) {
      return detection::SerializeUnannotatedDatum(datum);
    };
    return ConvertImages(operands, ReadImageList(operands[1]), options);
  }
  if (FLAGS_anno_type != "detection") {
    throw Error(Text("--anno_type is \"", FLAGS_anno_type, "\"; use detection or classification"));
  }
  AnnotatedList list(operands[0], operands[1]);
  options.wrap = [&](const ListedImage& image, ImageSize original, const std::string& datum) {
    return detection::SerializeAnnotatedDatum(datum, list.BoxesOf(image, original));
  };
  ConvertImages(operands, list.images(), options);
  list.LogTotals();
}

}  // namespace

Command ConvertAnnosetCommand() {
  return {.name = "convert_annoset",
          .summary = "Makes a database of images and their boxes",
          .usage = "--anno_type detection --label_map_file FILE [FLAGS] ROOT/ LIST DB",
          .details =
              "LIST has lines such as \"JPEGImages/1.jpg Annotations/1.xml\", both below ROOT/. DB must not exist yet.",
          .optional_flags =
              WithImageFlags({"anno_type", "label_type", "label_map_file", "check_label", "min_dim", "max_dim"}),
          .min_operands = 3,
          .max_operands = 3,
          .run_on = ConvertAnnoset};
}

}  // namespace framework::tools
