#include "framework/families/detection/data/coco_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "framework/error.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/files.hpp"

namespace framework::detection {
namespace {

using nlohmann::json;
using Event = json::parse_event_t;

constexpr int kMaxDepth = 64;
constexpr std::array<std::string_view, 7> kUsedKeys = {"image",       "height", "width",  "annotation",
                                                       "category_id", "bbox",   "iscrowd"};
constexpr char kNoList[] = R"(it has no list named "annotation"; give each image a file of its own with one)";

// Returns null if `object` is not an object, or lacks the key.
const json& Member(const json& object, const char* key) {
  static const json kNull;
  return object.contains(key) ? object.at(key) : kNull;
}

bool IsUsableNumber(const json& value) { return value.is_number() && std::abs(value.get<double>()) < 1e15; }
double NumberOrZero(const json& value) { return value.is_number() ? value.get<double>() : 0; }

Annotations::Object ToObject(const json& annotation, const Origin& origin, std::size_t index) {
  const json& category = Member(annotation, "category_id");
  const json& bbox = Member(annotation, "bbox");
  if (!bbox.is_array() || bbox.size() != 4 || !std::ranges::all_of(bbox, IsUsableNumber) ||
      !(category.is_string() || IsUsableNumber(category))) {
    throw Error(origin, Text("annotation ", index, R"( needs a "category_id", and a "bbox" of four numbers)"));
  }
  const auto [x, y, width, height] = bbox.get<std::array<double, 4>>();
  const json& crowd = Member(annotation, "iscrowd");
  return {.name = category.is_string() ? category.get<std::string>() : Text(std::llround(category.get<double>())),
          .box = {static_cast<float>(x), static_cast<float>(y), static_cast<float>(x + width),
                  static_cast<float>(y + height)},
          .difficult = crowd.is_boolean() ? crowd.get<bool>() : NumberOrZero(crowd) != 0,
          .line = origin.line()};
}

// Cuts the reason out of a message such as "[json.exception...] parse error at ... - REASON; last read: '...'".
std::string_view ReasonOf(const json::exception& error) {
  constexpr std::size_t kMaxLength = 100;
  std::string_view reason = error.what();
  reason = reason.substr(0, reason.find("; last read"));
  for (const std::string_view lead : {"] ", " - "}) {
    if (const std::size_t at = reason.find(lead); at != std::string_view::npos) reason.remove_prefix(at + lead.size());
  }
  return reason.substr(0, kMaxLength);
}

// Takes each annotation from the parser as soon as it is complete, and has the parser discard it, along with unused
// members such as segmentations. So even a file with all of COCO takes little more memory than its text.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& file) : file_(file.string()), stream_(ReadText(file, "a JSON file")) {}

  Annotations Read() {
    const json root = Parse();
    // An image without objects may leave the list out. But a list under COCO's own name must not pass for that.
    if (!root.contains("annotation") && (!root.contains("image") || has_plural_key_)) throw Error(file_, kNoList);
    const json& image = Member(root, "image");
    return {.size = SizeIfKnown(NumberOrZero(Member(image, "height")), NumberOrZero(Member(image, "width"))),
            .objects = std::move(objects_)};
  }

 private:
  json Parse() {
    try {
      return json::parse(stream_, std::bind_front(&Reader::Keeps, this));
    } catch (const json::exception& error) {
      ConvertToUtf8(stream_.view(), "UTF-8", file_);  // This throws if the encoding is at fault.
      FailAsNotJson(ReasonOf(error));
    }
  }

  // The parser calls this for each key and value, and at both ends of each array and object. The root has depth 0.
  bool Keeps(int depth, Event event, const json& value) {
    if (depth > kMaxDepth) FailAsNotJson("nested too deeply");
    if (depth == 0 && event != Event::object_start && event != Event::object_end) FailAsNotJson("expected '{'");
    if (event == Event::key) {
      const auto& key = value.get_ref<const std::string&>();
      if (depth == 1) in_list_ = key == "annotation";
      if (depth == 1 && key == "annotations") has_plural_key_ = true;
      return std::ranges::count(kUsedKeys, key) > 0;
    }
    if (!in_list_) return true;
    if (depth == 1 && event != Event::array_start && event != Event::array_end) throw Error(Position(), kNoList);
    if (depth != 2) return true;
    if (event != Event::object_end) annotation_start_ = Position();
    if (event == Event::object_start) return true;
    objects_.push_back(ToObject(value, annotation_start_, objects_.size()));
    return false;
  }

  // Returns the line that the parser has reached.
  Origin Position() {
    const auto end = static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    line_ += static_cast<int>(std::ranges::count(stream_.view().substr(counted_, end - counted_), '\n'));
    counted_ = end;
    return file_.AtLine(line_);
  }

  [[noreturn]] void FailAsNotJson(std::string_view reason) {
    throw Error(Position(), Text("this is not a JSON object (", reason, "); correct the file, or check --label_type"));
  }

  Origin file_;
  std::istringstream stream_;
  std::size_t counted_ = 0;  // The number of bytes whose line ends `line_` includes.
  int line_ = 1;
  bool in_list_ = false;  // Whether the parser is within the root's "annotation".
  bool has_plural_key_ = false;
  Origin annotation_start_;
  std::vector<Annotations::Object> objects_;
};

}  // namespace

Annotations ReadCocoJson(const std::filesystem::path& file) { return Reader(file).Read(); }

}  // namespace framework::detection
