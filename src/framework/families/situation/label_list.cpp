#include "framework/families/situation/label_list.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "framework/core/problems.hpp"
#include "framework/core/units.hpp"
#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework::situation {
namespace {

constexpr std::string_view kSpaces = " \t";

// Returns nothing unless the text is a finite number. Spaces and quotes around it are ignored.
std::optional<float> ParseNumber(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\"+"), text.size()));
  text = text.substr(0, text.find_last_not_of(" \t\"") + 1);
  float number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

// Takes the whole numbers off the end of a line. What is left is the name, which may have spaces in it.
std::vector<float> TakeNumbers(std::string_view& line) {
  std::vector<float> numbers;
  for (std::size_t gap = 0; (gap = line.find_last_of(kSpaces)) != std::string_view::npos;) {
    const std::optional<float> number = ParseNumber(line.substr(gap));
    if (!number || *number != std::trunc(*number)) break;
    numbers.push_back(*number);
    line = line.substr(0, line.find_last_not_of(kSpaces, gap) + 1);
  }
  std::ranges::reverse(numbers);
  return numbers;
}

// Takes one field from the front of comma-separated text. A comma between quotes belongs to the field.
std::string_view TakeField(std::string_view& text) {
  std::size_t end = 0;
  for (bool quoted = false; end < text.size() && (quoted || text[end] != ','); ++end) quoted ^= text[end] == '"';
  const std::string_view field = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return field;
}

}  // namespace

LabelList ReadLabelList(const std::filesystem::path& list, std::int64_t width) {
  LabelList found;
  Problems problems;
  for (const ListLine& line : ReadList(list)) {
    std::string_view name = line.text;
    const std::vector<float> numbers = TakeNumbers(name);
    if (std::ssize(numbers) != width) {
      problems.Add({Origin(list.string(), line.number),
                    Text("this line ends in ", Plural(std::ssize(numbers), "whole number"), ", but needs ", width,
                         "; write an image's name and references x max_labels + appended, after tabs or spaces")});
    }
    found.images.push_back({.name = std::string(Unquote(name)), .line = line.number});
    found.numbers.insert(found.numbers.end(), numbers.begin(), numbers.end());
  }
  problems.ThrowIfAny();
  if (found.images.empty()) throw Error(Origin(list.string()), "is empty; list one image and its labels a line");
  return found;
}

std::vector<PixelBox> ReadBoxFile(const std::filesystem::path& file, std::int64_t max_boxes) {
  std::vector<PixelBox> boxes;
  for (const ListLine& line : ReadList(file)) {
    if (std::ssize(boxes) == max_boxes) break;
    if (line.number == 1) continue;
    std::string_view rest = line.text;
    TakeField(rest);
    const auto next = [&](const char* name) {
      const std::string_view field = TakeField(rest);
      if (const std::optional<float> number = ParseNumber(field)) return std::trunc(*number);
      throw Error(Origin(file.string(), line.number),
                  Text(name, " is \"", field, "\", which is no number; write a box as name,x1,y1,x2,y2"));
    };
    boxes.push_back({next("x1"), next("y1"), next("x2"), next("y2")});
  }
  return boxes;
}

}  // namespace framework::situation
