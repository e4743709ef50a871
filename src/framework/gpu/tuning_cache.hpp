// The winners of past timings, kept between runs.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>

namespace framework::gpu {

// A text file of `WINNER KEY` lines, to which processes append. It is only ever a hint: one that is missing, damaged or
// read-only costs a timing and nothing else.
class TuningCache {
 public:
  explicit TuningCache(std::filesystem::path file);  // An empty path keeps nothing on disk.
  // Opens the file for one library and card, in $DEMITASSE_CACHE_DIR, else in $XDG_CACHE_HOME/demitasse or
  // ~/.cache/demitasse.
  static TuningCache For(std::string name);

  std::optional<std::size_t> Find(const std::string& key) const;
  void Store(const std::string& key, std::size_t winner);

 private:
  std::filesystem::path file_;
  std::unordered_map<std::string, std::size_t> winners_;
};

}  // namespace framework::gpu
