#include "framework/io/image_list.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "framework/error.hpp"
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

}  // namespace

std::vector<ListedImage> ReadImageList(const std::filesystem::path& list) {
  std::vector<ListedImage> images;
  std::optional<ListedImage> unlabelled;
  bool labelled = false;
  for (ListLine& line : ReadList(list)) {
    const std::size_t gap = line.text.find_last_of(kSeparators);
    const std::optional<int> label =
        gap == std::string::npos ? std::nullopt : ParseLabel(Unquote(line.text.substr(gap + 1)), list, line.number);
    if (label) line.text.resize(line.text.find_last_not_of(kSeparators, gap) + 1);
    images.push_back({.name = std::string(Unquote(line.text)), .line = line.number, .label = label.value_or(0)});
    labelled = labelled || label;
    if (!label && !unlabelled) unlabelled = images.back();
  }
  if (images.empty()) throw Error(Origin(list.string()), "is empty; list one image a line, as in \"cat.jpg 3\"");
  if (labelled && unlabelled) {
    throw Error(Origin(list.string(), unlabelled->line),
                Text('"', unlabelled->name, "\" does not end in a label, as other lines do; add a space and a number"));
  }
  LOG_IF(WARNING, !labelled) << "No line of " << list.string() << " ends in a space and a number, so every label is 0";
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
