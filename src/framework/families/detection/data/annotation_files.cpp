#include "framework/families/detection/data/annotation_files.hpp"

#include <charconv>
#include <cmath>
#include <iterator>
#include <sstream>

#include "framework/error.hpp"
#include "framework/families/detection/data/coco_json.hpp"
#include "framework/io/files.hpp"
#include "framework/io/xml.hpp"

namespace framework::detection {
namespace {

namespace fs = std::filesystem;

float Number(std::string_view text, std::string_view what, const Origin& origin) {
  float value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) {
    throw Error(origin, Text(what, " is \"", text, "\"; use a number"));
  }
  return value;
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
    if (object.name != "object" || object.children.empty()) continue;  // An empty one marks an image without objects.
    child(object, "bndbox");
    const std::string difficult = states(object, "difficult") ? child(object, "difficult").text : "0";
    for (const XmlElement& box : object.children) {
      if (box.name != "bndbox") continue;
      annotations.objects.push_back(
          {.name = child(object, "name").text,
           .box = {number(box, "xmin"), number(box, "ymin"), number(box, "xmax"), number(box, "ymax")},
           .difficult = difficult == "1" || difficult == "true" || difficult == "True",
           .line = object.line});
    }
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

std::optional<ImageSize> SizeIfKnown(double height, double width) {
  if (!(height >= 1 && width >= 1 && height < 0x1p30 && width < 0x1p30)) return std::nullopt;
  return ImageSize{static_cast<int>(height), static_cast<int>(width)};
}

Annotations ReadAnnotations(const fs::path& file, AnnotationFormat format) {
  if (format == AnnotationFormat::kVocXml) return ReadVoc(file);
  return format == AnnotationFormat::kCocoJson ? ReadCocoJson(file) : ReadLines(file);
}

}  // namespace framework::detection
