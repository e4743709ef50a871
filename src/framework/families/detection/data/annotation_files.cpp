#include "framework/families/detection/data/annotation_files.hpp"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <sstream>

#include "framework/error.hpp"
#include "framework/io/files.hpp"
#include "framework/io/xml.hpp"

namespace framework::detection {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;

float Number(std::string_view text, std::string_view what, const Origin& origin) {
  float value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) {
    throw Error(origin, Text(what, " is \"", text, "\"; use a number"));
  }
  return value;
}

// Labelling programs write 0 for a size that they do not know.
std::optional<ImageSize> SizeIfKnown(double height, double width) {
  if (!(height >= 1 && width >= 1 && height < 0x1p30 && width < 0x1p30)) return std::nullopt;
  return ImageSize{static_cast<int>(height), static_cast<int>(width)};
}

Annotations ReadVoc(const fs::path& file) {
  const XmlElement root = ReadXml(file);
  const auto at = [&](const XmlElement& element) { return Origin(file.string(), element.line); };
  if (root.name != "annotation")
    throw Error(at(root), Text("it holds <", root.name, ">, but a VOC file holds <annotation>"));
  const auto child = [&](const XmlElement& parent, const char* name) -> const XmlElement& {
    if (const XmlElement* found = parent.Find(name)) return *found;
    throw Error(at(parent), Text("this <", parent.name, "> has no <", name, ">; add one"));
  };
  const auto number = [&](const XmlElement& parent, const char* name) {
    return Number(child(parent, name).text, Text('<', name, '>'), at(child(parent, name)));
  };
  const auto states = [](const XmlElement& parent, const char* name) {
    return parent.Find(name) != nullptr && !parent.Find(name)->text.empty();
  };

  Annotations annotations;
  if (const XmlElement* size = root.Find("size");
      size != nullptr && states(*size, "height") && states(*size, "width")) {
    annotations.size = SizeIfKnown(number(*size, "height"), number(*size, "width"));
  }
  for (const XmlElement& object : root.children) {
    if (object.name != "object") continue;
    const XmlElement& box = child(object, "bndbox");
    annotations.objects.push_back(
        {.name = child(object, "name").text,
         .box = {number(box, "xmin"), number(box, "ymin"), number(box, "xmax"), number(box, "ymax")},
         .difficult = states(object, "difficult") && child(object, "difficult").text == "1",
         .line = object.line});
  }
  return annotations;
}

// A value of no kind if there is none.
const pb::Value& Member(const pb::Struct& object, const char* name) {
  const auto found = object.fields().find(name);
  return found == object.fields().end() ? pb::Value::default_instance() : found->second;
}

Annotations::Object CocoObject(const pb::Struct& object, const Origin& origin, std::size_t index) {
  const pb::Value& category = Member(object, "category_id");
  const auto& box = Member(object, "bbox").list_value().values();
  const auto is_number = [](const pb::Value& value) {
    return value.has_number_value() && std::abs(value.number_value()) < 1e15;
  };
  if (box.size() != 4 || !std::ranges::all_of(box, is_number) ||
      !(category.has_string_value() || is_number(category))) {
    throw Error(origin, Text("annotation ", index, R"( needs a "category_id", and a "bbox" of four numbers)"));
  }
  const auto sum = [&](int i, int j) { return static_cast<float>(box[i].number_value() + box[j].number_value()); };
  const pb::Value& crowd = Member(object, "iscrowd");
  return {.name = category.has_string_value() ? category.string_value() : Text(std::llround(category.number_value())),
          .box = {static_cast<float>(box[0].number_value()), static_cast<float>(box[1].number_value()), sum(0, 2),
                  sum(1, 3)},
          .difficult = crowd.number_value() != 0 || crowd.bool_value()};
}

Annotations ReadCoco(const fs::path& file) {
  const Origin origin(file.string());
  pb::Struct root;
  if (const auto status = pb::util::JsonStringToMessage(ReadText(file, "a JSON file"), &root); !status.ok()) {
    const std::string reason(status.message());
    throw Error(origin, Text("is not a JSON object (", reason.substr(0, reason.find('\n')), "); check --label_type"));
  }
  const pb::Value& objects = Member(root, "annotation");
  if (!objects.has_list_value() && (root.fields().contains("annotation") || !root.fields().contains("image"))) {
    throw Error(origin, R"(it has no list named "annotation"; give each image a file of its own with one)");
  }
  const pb::Struct& image = Member(root, "image").struct_value();
  Annotations annotations{
      .size = SizeIfKnown(Member(image, "height").number_value(), Member(image, "width").number_value())};
  for (const pb::Value& object : objects.list_value().values()) {
    annotations.objects.push_back(CocoObject(object.struct_value(), origin, annotations.objects.size()));
  }
  return annotations;
}

Annotations ReadLines(const fs::path& file) {
  Annotations annotations;
  for (const ListLine& line : ReadList(file)) {
    const Origin origin(file.string(), line.number);
    std::istringstream stream(line.text);
    const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
    if (words.size() != 5)
      throw Error(origin, Text("the line is \"", line.text, "\"; write label xmin ymin xmax ymax"));
    annotations.objects.push_back({.name = words[0],
                                   .box = {Number(words[1], "xmin", origin), Number(words[2], "ymin", origin),
                                           Number(words[3], "xmax", origin), Number(words[4], "ymax", origin)},
                                   .line = line.number});
  }
  return annotations;
}

}  // namespace

Annotations ReadAnnotations(const fs::path& file, AnnotationFormat format) {
  if (format == AnnotationFormat::kVocXml) return ReadVoc(file);
  return format == AnnotationFormat::kCocoJson ? ReadCoco(file) : ReadLines(file);
}

}  // namespace framework::detection
