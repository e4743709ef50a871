// Parses the syntax of Darknet's cfg files, which are sections of `key=value` lines.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/error.hpp"

namespace framework::darknet {

// A section notes which keys it has been asked for, so that the others can be reported.
class Section {
 public:
  struct Entry {
    std::string key;
    std::string value;
    int line = 0;
    mutable bool asked = false;
    mutable bool half_read = false;  // A number was taken from its start, and what follows is no comment.
    int contradicted_at = 0;         // A later line that gives the key another value, which does not count.
  };

  // This is the largest size or count, so that a product of two or three stays within 64 bits.
  static constexpr int kMaxSize = 1 << 24;

  Section(std::string name, Origin origin) : name_(std::move(name)), origin_(std::move(origin)) {}

  const std::string& name() const { return name_; }  // The name in its long form, without brackets.
  const Origin& origin() const { return origin_; }
  const std::vector<Entry>& entries() const { return entries_; }
  // Skips an empty value. Of a key that is given twice, the first value counts.
  void Add(std::string key, std::string value, int line);
  // Notes a line that is neither a key nor a comment.
  void AddStrayLine(int line) { stray_lines_.push_back(line); }
  const std::vector<int>& stray_lines() const { return stray_lines_; }
  void Replace(const std::string& key, std::string value);

  bool Has(std::string_view key) const { return Find(key) != nullptr; }
  Origin OriginOf(std::string_view key) const;
  std::string Word(std::string_view key, std::string_view fallback) const;
  // A number is the longest numeric prefix of the value. Without a fallback the key is required.
  float Number(std::string_view key, float fallback) const;
  int Integer(std::string_view key, std::optional<int> fallback, int min, int max = kMaxSize) const;
  bool Flag(std::string_view key, bool fallback = false) const;
  std::vector<float> Numbers(std::string_view key) const;
  std::vector<int> Integers(std::string_view key) const;

  // Returns the value of the choice that the key names. The first choice is the default.
  template <class Value>
  Value Choose(std::string_view key, const std::vector<std::pair<std::string, Value>>& choices) const {
    const std::string word = Word(key, choices.front().first);
    std::vector<std::string> words;
    for (const auto& [name, value] : choices) {
      if (name == word) return value;
      words.push_back(name);
    }
    FailChoice(key, words);
  }

  // Throws an error at the key's line. Its message starts like "[yolo] classes=0", and continues with `problem`.
  [[noreturn]] void Fail(std::string_view key, const std::string& problem) const;

 private:
  const Entry* Find(std::string_view key) const;
  double Parse(std::string_view key, std::string_view text) const;
  int Truncate(std::string_view key, double number, int min, int max) const;
  std::vector<double> List(std::string_view key) const;
  [[noreturn]] void FailChoice(std::string_view key, const std::vector<std::string>& words) const;

  std::string name_;
  Origin origin_;
  std::vector<Entry> entries_;
  std::vector<int> stray_lines_;
};

struct Cfg {
  Section net;
  std::vector<Section> sections;  // The sections after [net].

  // Returns the last section that puts out boxes, or null.
  const Section* LastHead() const;
  bool Has(std::string_view section) const;
};

inline bool IsHead(const Section& section) {
  const std::string& name = section.name();
  return name == "yolo" || name == "region" || name == "Gaussian_yolo" || name == "detection";
}

// Returns whether the first line that is not a comment opens a section. That never happens in a prototxt.
bool LooksLikeCfg(std::string_view text);

// `text` has "\n" line ends. `name` stands for the file in errors.
Cfg ParseCfg(std::string_view text, const std::string& name);
Cfg ReadCfg(const std::filesystem::path& file);

// Reads a file of `key=value` lines without sections. It keeps the spaces inside a value, since most values are paths.
Section ReadKeyValues(const std::filesystem::path& file, std::string_view expected);

}  // namespace framework::darknet
