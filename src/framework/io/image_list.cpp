#include "framework/io/image_list.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "framework/core/problems.hpp"
#include "framework/error.hpp"
#include "framework/image.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

constexpr std::string_view kSeparators = " \t,;";

// Returns nothing if the word is not a number.
std::optional<int> ParseLabel(std::string_view word, const std::filesystem::path& list, int line) {
  if (word.starts_with('+')) word.remove_prefix(1);
  double label = 0;
  const std::from_chars_result result = std::from_chars(word.data(), word.data() + word.size(), label);
  if (result.ec != std::errc() || result.ptr != word.data() + word.size()) return std::nullopt;
  if (label == std::trunc(label) && std::abs(label) <= std::numeric_limits<int>::max()) return static_cast<int>(label);
  throw Error(Origin(list.string(), line),
              Text("the label is ", word, "; use a whole number below 2^31, or an HDF5Data layer for other targets"));
}

// Removes the label from the end of a line, if it has one.
std::optional<int> TakeLabel(ListLine& line, const std::filesystem::path& list) {
  const std::size_t gap = line.text.find_last_of(kSeparators);
  if (gap == std::string::npos) return std::nullopt;
  const std::optional<int> label = ParseLabel(Unquote(line.text.substr(gap + 1)), list, line.number);
  if (label) line.text.resize(line.text.find_last_not_of(kSeparators, gap) + 1);
  return label;
}

// Returns whether the text is the name of an image, followed by numbers.
bool EndsInLabels(std::string_view text) {
  const std::size_t gap = text.find_first_of(kSeparators, text.find_last_not_of(" \t,;0123456789.+-") + 1);
  if (gap == std::string_view::npos) return false;
  return ImageFormatOfExtension(std::filesystem::path(Unquote(text.substr(0, gap))).extension().string()).has_value();
}

// Returns where the first path of a line ends: after the first extension of an image, or else at the first separator.
std::size_t EndOfImage(std::string_view text) {
  constexpr std::size_t kLongestEnding = 8;
  for (std::size_t gap = 0; gap < text.size();) {
    gap = std::min(text.find_first_of(kSeparators, gap + 1), text.size());
    std::string_view ending = text.substr(0, gap).substr(gap - std::min(gap, kLongestEnding));
    if (ending.ends_with('"')) ending.remove_suffix(1);
    const std::size_t dot = ending.rfind('.');
    if (dot != std::string_view::npos && ImageFormatOfExtension(ending.substr(dot))) return gap;
  }
  return std::min(text.find_first_of(kSeparators), text.size());
}

}  // namespace

std::vector<ListedPair> ReadPairList(const std::filesystem::path& list) {
  std::vector<ListedPair> pairs;
  for (const ListLine& line : ReadList(list)) {
    const std::string_view text = line.text;
    const std::size_t gap = EndOfImage(text);
    const std::size_t second = std::min(text.find_first_not_of(kSeparators, gap), text.size());
    pairs.push_back(
        {std::string(Unquote(text.substr(0, gap))), std::string(Unquote(text.substr(second))), line.number});
  }
  if (pairs.empty()) throw Error(Origin(list.string()), "is empty; list an image and its labels on each line");
  return pairs;
}

std::vector<ListedImage> ReadImageList(const std::filesystem::path& list) {
  std::vector<ListedImage> images;
  Problems problems;
  for (ListLine& line : ReadList(list)) {
    problems.Try([&] {
      const std::optional<int> label = TakeLabel(line, list);
      if (label && EndsInLabels(line.text)) {
        throw Error(Origin(list.string(), line.number),
                    "this line has more than one label; give each image one, or use an HDF5Data layer for several");
      }
      images.push_back({.name = std::string(Unquote(line.text)), .line = line.number, .label = label});
    });
  }
  if (std::ranges::any_of(images, [](const ListedImage& image) { return image.label.has_value(); })) {
    for (const ListedImage& image : images) {
      if (image.label) continue;
      problems.Add({Origin(list.string(), image.line),
                    Text('"', image.name, "\" does not end in a label, as other lines do; add a space and a number")});
    }
  }
  problems.ThrowIfAny();
  if (images.empty()) throw Error(Origin(list.string()), "is empty; list one image a line, as in \"cat.jpg 3\"");
  return images;
}

std::filesystem::path FindListedFile(const std::string& root, const std::string& name,
                                     const std::filesystem::path& list) {
  std::error_code ignored;
  std::filesystem::path as_written = ResolvePath(root + name, list);
  if (std::filesystem::exists(as_written, ignored)) return as_written;
  std::string with_slashes = root.empty() ? name : Text(root, '/', name);
  std::ranges::replace(with_slashes, '\\', '/');
  const std::filesystem::path found = ResolvePath(with_slashes, list);
  return std::filesystem::exists(found, ignored) ? found : as_written;
}

}  // namespace framework
