#include "framework/families/detection/layers/result_files.hpp"

#include <charconv>
#include <cmath>

#include "framework/io/files.hpp"
#include "framework/io/json.hpp"

namespace framework::detection {
namespace {

constexpr char kMessage[] = "detection_output_param.save_output_param";

const caffe::SaveOutputParameter& FieldsOf(const Layer& layer) {
  return layer.param().detection_output_param().save_output_param();
}

// COCO's ids are numbers. A name that would not print the same as a number, such as "007", stays a string.
Json JsonId(const std::string& name) {
  std::uint64_t id = 0;
  std::from_chars(name.data(), name.data() + name.size(), id);
  return std::to_string(id) == name ? Json(id) : Json(name);
}

double Hundredths(float value) { return std::round(value * 100) / 100.0; }

std::string JoinLines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return text;
}

}  // namespace

bool ResultFiles::Wanted(const Layer& layer) {
  const caffe::SaveOutputParameter& fields = FieldsOf(layer);
  if (fields.output_directory().empty()) return false;
  if (!fields.label_map_file().empty() && !fields.name_size_file().empty()) return true;
  layer.FailField(Text(kMessage, ".output_directory"), " needs both label_map_file and name_size_file to save ",
                  "detections; add what is missing, or remove it");
}

ResultFiles::ResultFiles(const Layer& layer) : sizes_(layer, kMessage, FieldsOf(layer)) {
  const caffe::SaveOutputParameter& fields = FieldsOf(layer);
  const auto fail = [&](const char* field, const auto&... parts) {
    layer.FailField(Text(kMessage, '.', field), parts...);
  };
  const std::map<std::string, Format> formats = {
      {"VOC", Format::kVoc}, {"ILSVRC", Format::kIlsvrc}, {"COCO", Format::kCoco}};
  if (!formats.contains(fields.output_format())) {
    fail("output_format", " is \"", fields.output_format(), R"("; use "VOC", "COCO" or "ILSVRC")");
  }
  format_ = formats.at(fields.output_format());
  folder_ = fields.output_directory();
  prefix_ = fields.output_name_prefix();
  test_set_ = fields.has_num_test_image() ? fields.num_test_image() : sizes_.count();
  if (test_set_ < 1 || test_set_ > sizes_.count()) {
    fail("num_test_image", " is ", test_set_, "; use 1 to ", sizes_.count(), ", the lines of name_size_file");
  }

  const LabelMap label_map = ReadLabelMap(ResolvePath(fields.label_map_file(), layer.origin().file()));
  names_ = format_ == Format::kCoco ? label_map.Utf8Names() : label_map.names;
  const caffe::DetectionOutputParameter& output = layer.param().detection_output_param();
  for (int label = 0; label < static_cast<int>(output.num_classes()); ++label) {
    if (label == output.background_label_id()) continue;
    if (!names_.contains(label)) fail("label_map_file", " has no item with the label ", label, "; add one");
    if (format_ == Format::kVoc && names_[label].find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      fail("label_map_file", " has the name \"", names_[label], "\", which cannot be part of a file's; change it");
    }
    entries_[FileOf(label)];
  }
  PrepareOutputFolder(folder_ / "results");
}

void ResultFiles::Add(const std::vector<Detection>& detections, std::int64_t images) {
  auto detection = detections.begin();
  for (std::int64_t image = 0; image < images; ++image) {
    for (; detection != detections.end() && detection->image == image; ++detection) {
      entries_[FileOf(detection->label)].push_back(Entry(*detection));
    }
    if (++image_ == test_set_) Write();
  }
}

std::string ResultFiles::FileOf(int label) const {
  if (format_ == Format::kCoco) return prefix_ + ".json";
  return Text(prefix_, format_ == Format::kVoc ? names_.at(label) : "", ".txt");
}

std::string ResultFiles::Entry(const Detection& detection) const {
  const std::string& name = sizes_.name(image_);
  const Box box = sizes_.ToPixels(image_, detection.box);
  if (!std::isfinite(box.width() + box.height() + detection.score)) {
    throw Error(Text("a detection in image \"", name, "\" is not finite; check the weights"));
  }
  const double x = Hundredths(box.x1);
  const double y = Hundredths(box.y1);
  const double width = Hundredths(box.width());
  const double height = Hundredths(box.height());
  if (format_ == Format::kCoco) {
    return Serialize({{"image_id", JsonId(name)},
                      {"category_id", JsonId(names_.at(detection.label))},
                      {"bbox", {x, y, width, height}},
                      {"score", RoundToSignificantDigits(detection.score, 6)}});
  }
  const auto left = static_cast<int>(x);
  const auto top = static_cast<int>(y);
  return Text(name, ' ', format_ == Format::kIlsvrc ? Text(detection.label, ' ') : "", detection.score, ' ', left, ' ',
              top, ' ', left + static_cast<int>(width), ' ', top + static_cast<int>(height));
}

void ResultFiles::Write() {
  image_ = 0;
  for (auto& [file, entries] : entries_) {
    WriteFile(Text(folder_, '/', file), format_ == Format::kCoco ? SerializeArray(entries) : JoinLines(entries));
    entries.clear();
  }
}

}  // namespace framework::detection
