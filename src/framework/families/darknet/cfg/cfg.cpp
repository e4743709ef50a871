#include "framework/families/darknet/cfg/cfg.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>

#include "framework/io/files.hpp"
#include "framework/io/limits.hpp"

namespace framework::darknet {
namespace {

constexpr std::string_view kBlanks = " \t\r";

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string Excerpt(std::string_view text) {
  constexpr std::size_t kMaxLength = 60;
  return Text(text.substr(0, kMaxLength), text.size() > kMaxLength ? "..." : "");
}

// Calls visit(line, number) for the lines that are neither blank nor comments, until it returns false.
template <class Visit>
void ForEachLine(std::string_view text, const Visit& visit) {
  int number = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = Trimmed(text.substr(start, end - start));
    start = end + 1;
    ++number;
    if (!line.empty() && line[0] != '#' && line[0] != ';' && !visit(line, number)) return;
  }
}

void AddLine(std::string_view line, int number, Section& section) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) {
    throw Error(section.origin().AtLine(number),
                Text('"', Excerpt(line), "\" is not of the form key=value; mend it, or start it with # as a comment"));
  }
  section.Add(std::string(Trimmed(line.substr(0, equals))), std::string(Trimmed(line.substr(equals + 1))), number);
}

// A key that has lost its "=", as in "filters 4" or "activation: leaky", is no mere remark.
bool ResemblesKey(std::string_view line) {
  const std::size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
  if (end == 0 || end == std::string_view::npos) return false;
  return line[end] == ':' || line.find_first_not_of("-+.,0123456789", end) == std::string_view::npos;
}

Section OpenSection(std::string_view line, const Origin& origin) {
  static const std::map<std::string_view, std::string_view> kAbbreviations = {{"network", "net"},
                                                                              {"conv", "convolutional"},
                                                                              {"max", "maxpool"},
                                                                              {"avg", "avgpool"},
                                                                              {"conn", "connected"},
                                                                              {"soft", "softmax"},
                                                                              {"local_avg", "local_avgpool"},
                                                                              {"silence", "empty"}};
  const std::string_view header = line.substr(0, line.find_first_of("#;"));
  if (!header.ends_with(']')) {
    throw Error(origin, Text('"', Excerpt(line), "\" does not end in ]; give a section's name a line of its own"));
  }
  const std::string_view name = header.substr(1, header.size() - 2);
  const auto long_form = kAbbreviations.find(name);
  return {std::string(long_form == kAbbreviations.end() ? name : long_form->second), origin};
}

}  // namespace

void Section::Add(std::string key, std::string value, int line) {
  constexpr std::size_t kMaxKeys = 1000;
  if (value.empty()) return;
  if (const auto first = std::ranges::find(entries_, key, &Entry::key); first != entries_.end()) {
    if (first->value != value) first->contradicted_at = line;
    return;
  }
  if (entries_.size() == kMaxKeys) {
    throw Error(origin_.AtLine(line), Text("a section has more than ", kMaxKeys, " keys, which is the limit"));
  }
  entries_.push_back({std::move(key), std::move(value), line});
}

void Section::Replace(const std::string& key, std::string value) {
  const int line = OriginOf(key).line();
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
  Add(key, std::move(value), line);
}

const Section::Entry* Section::Find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (found == entries_.end()) return nullptr;
  found->asked = true;
  return &*found;
}

Origin Section::OriginOf(std::string_view key) const {
  const Entry* entry = Find(key);
  return entry != nullptr ? origin_.AtLine(entry->line) : origin_;
}

std::string Section::Word(std::string_view key, std::string_view fallback) const {
  const Entry* entry = Find(key);
  return entry != nullptr ? entry->value : std::string(fallback);
}

double Section::Parse(std::string_view key, std::string_view text) const {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || !(std::abs(number) <= std::numeric_limits<float>::max())) {
    Fail(key, Text(" has \"", Excerpt(text), "\" in place of a finite number"));
  }
  const std::string_view rest(end, text.data() + text.size());
  if (!rest.empty() && rest != "," && rest != "f" && rest.find_first_of("#;") != 0 && !rest.starts_with("//")) {
    Find(key)->half_read = true;
  }
  return number;
}

int Section::Truncate(std::string_view key, double number, int min, int max) const {
  number = std::trunc(number);
  if (number < min) Fail(key, Text(" is too small; use ", min, " or more"));
  if (number > max) Fail(key, Text(" is too large; use at most ", max));
  return static_cast<int>(number);
}

float Section::Number(std::string_view key, float fallback) const {
  const Entry* entry = Find(key);
  return entry != nullptr ? static_cast<float>(Parse(key, entry->value)) : fallback;
}

int Section::Integer(std::string_view key, std::optional<int> fallback, int min, int max) const {
  if (const Entry* entry = Find(key)) return Truncate(key, Parse(key, entry->value), min, max);
  if (!fallback) Fail(key, " is missing");
  return *fallback;
}

bool Section::Flag(std::string_view key, bool fallback) const { return std::trunc(Number(key, fallback ? 1 : 0)) != 0; }

std::vector<double> Section::List(std::string_view key) const {
  std::string list = Word(key, "");
  list.resize(std::min(list.find('#'), list.size()));  // Drop a comment, which may hold commas.
  std::vector<double> numbers;
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    numbers.push_back(Parse(key, std::string_view(list).substr(start, end - start)));
    start = end + 1;
  }
  return numbers;
}

std::vector<float> Section::Numbers(std::string_view key) const {
  const std::vector<double> numbers = List(key);
  return {numbers.begin(), numbers.end()};
}

std::vector<int> Section::Integers(std::string_view key) const {
  constexpr int kMax = std::numeric_limits<int>::max();
  std::vector<int> integers;
  for (const double number : List(key)) integers.push_back(Truncate(key, number, -kMax, kMax));
  return integers;
}

void Section::Fail(std::string_view key, const std::string& problem) const {
  const Entry* entry = Find(key);
  throw Error(OriginOf(key), Text(name_.empty() ? "" : Text('[', name_, "] "), key,
                                  entry != nullptr ? '=' + Excerpt(entry->value) : "", problem));
}

void Section::FailChoice(std::string_view key, const std::vector<std::string>& words) const {
  std::string list;
  for (const std::string& word : words) list += Text(list.empty() ? "" : ", ", word);
  Fail(key, Text(" is not supported; use ", words.size() > 1 ? "one of " : "", list));
}

const Section* Cfg::LastHead() const {
  const auto backwards = std::views::reverse(sections);
  const auto found = std::ranges::find_if(backwards, IsHead);
  return found == backwards.end() ? nullptr : &*found;
}

bool Cfg::Has(std::string_view section) const { return std::ranges::count(sections, section, &Section::name) > 0; }

bool LooksLikeCfg(std::string_view text) {
  bool opens_section = false;
  ForEachLine(text, [&](std::string_view line, int /*number*/) {
    opens_section = line[0] == '[';
    return false;
  });
  return opens_section;
}

Cfg ParseCfg(std::string_view text, const std::string& name) {
  const Origin file(name);
  int count = 0;
  ForEachLine(text, [&](std::string_view line, int number) {
    if (line[0] == '[' && ++count > kMaxLayers) throw TooManyLayers(file.AtLine(number));
    return true;
  });
  std::vector<Section> sections;
  ForEachLine(text, [&](std::string_view spaced, int number) {
    std::string line(spaced);
    std::erase_if(line, [](char c) { return kBlanks.find(c) != std::string_view::npos; });
    if (line[0] == '[') sections.push_back(OpenSection(line, file.AtLine(number)));
    if (sections.empty() || sections.front().name() != "net") {
      throw Error(file.AtLine(number), Text("a Darknet cfg starts with [net], and this starts with \"", Excerpt(spaced),
                                            "\"; check whether two files are swapped"));
    }
    if (line[0] == '[') return true;
    const bool is_stray = line.find('=') == std::string::npos && !ResemblesKey(line) && !line.ends_with(']');
    is_stray ? sections.back().AddStrayLine(number) : AddLine(line, number, sections.back());
    return true;
  });
  if (sections.size() < 2) throw Error(file, "has no layers; a Darknet cfg has [net] and then a section for each");
  return {sections.front(), {sections.begin() + 1, sections.end()}};
}

Cfg ReadCfg(const std::filesystem::path& file) { return ParseCfg(ReadText(file, "a Darknet cfg"), file.string()); }

Section ReadKeyValues(const std::filesystem::path& file, std::string_view expected) {
  const std::string text = ReadText(file, expected);
  Section section("", Origin(file.string()));
  if (LooksLikeCfg(text)) {
    throw Error(section.origin(), Text("is a cfg, not ", expected, "; check whether two files are swapped"));
  }
  ForEachLine(text, [&](std::string_view line, int number) {
    AddLine(line, number, section);
    return true;
  });
  return section;
}

}  // namespace framework::darknet
