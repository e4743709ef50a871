#include "framework/error.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace framework {
namespace {

std::string Place(const std::string& file, int line) {
  if (file.empty()) return "";
  return line > 0 ? Text(file, ':', line, ": ") : file + ": ";
}

// Returns the fewest insertions, deletions, replacements and swaps of neighbours that turn one word into the other,
// ignoring case.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 0; i < a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, above[j + 1] + 1, above[j] + (same(a[i], b[j]) ? 0 : 1)});
      const bool swapped = i > 0 && j > 0 && same(a[i], b[j - 1]) && same(a[i - 1], b[j]);
      if (swapped) row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

Origin::Origin(std::string file, int line) : file_(std::make_shared<const std::string>(std::move(file))), line_(line) {}

const std::string& Origin::file() const {
  static const std::string kNone;
  return file_ ? *file_ : kNone;
}

Origin Origin::Field(std::string_view path, int index) const {
  const std::size_t dot = path.find('.');
  const bool last = dot == std::string_view::npos;
  if (fields_) {
    const auto found = fields_->find(path.substr(0, dot));
    const int entry = last ? index : 0;
    if (found != fields_->end() && entry >= 0 && entry < std::ssize(found->second)) {
      return last ? found->second[entry] : found->second[entry].Field(path.substr(dot + 1), index);
    }
  }
  return AtLine(line_);
}

std::vector<Origin> Origin::Entries(std::string_view field) const {
  if (!fields_) return {};
  const auto found = fields_->find(field);
  return found == fields_->end() ? std::vector<Origin>{} : found->second;
}

void Origin::SetEntries(std::string field, std::vector<Origin> entries) {
  if (fields_.use_count() != 1) fields_ = fields_ ? std::make_shared<Fields>(*fields_) : std::make_shared<Fields>();
  (*fields_)[std::move(field)] = std::move(entries);
}

Origin Origin::AtLine(int line) const {
  Origin other;
  other.file_ = file_;
  other.line_ = line;
  return other;
}

Error::Error(const std::string& message) : Error(Origin(), message) {}

Error::Error(const Origin& origin, const std::string& message)
    : std::runtime_error(message),
      details_(std::make_shared<const Details>(Details{.file = origin.file(),
                                                       .line = origin.line(),
                                                       .message = message,
                                                       .text = Place(origin.file(), origin.line()) + message})) {}

void Error::BlameLayer(const Origin& origin, std::string_view name, std::string_view type) {
  if (details_->blames_layer) return;
  const bool same_file = file() == origin.file();
  Details details{.file = origin.file(),
                  .line = same_file && line() > 0 ? line() : origin.line(),
                  .layer = std::string(name),
                  .message = same_file ? message() : details_->text,
                  .blames_layer = true};
  details.text = Text(Place(details.file, details.line), "layer \"", name, '"',
                      type.empty() ? "" : Text(" (", type, ')'), ": ", details.message);
  details_ = std::make_shared<const Details>(std::move(details));
}

std::string DidYouMean(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongestWord = 256;  // The distance costs the product of the lengths.
  if (word.size() > kLongestWord) return "";
  std::size_t best = word.size() / 3 + 1;
  const std::string* nearest = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate.size() >= word.size() + best) continue;
    const std::size_t distance = EditDistance(word, candidate);
    if (distance < best) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : Text("; did you mean \"", *nearest, "\"?");
}

}  // namespace framework
