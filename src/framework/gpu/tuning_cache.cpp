#include "framework/gpu/tuning_cache.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

#include "framework/error.hpp"

namespace framework::gpu {
namespace {

std::filesystem::path CacheFolder() {
  if (const char* folder = std::getenv("DEMITASSE_CACHE_DIR")) return folder;
  if (const char* folder = std::getenv("XDG_CACHE_HOME"); folder != nullptr && *folder != '\0') {
    return std::filesystem::path(folder) / "demitasse";
  }
  if (const char* home = std::getenv("HOME")) return std::filesystem::path(home) / ".cache" / "demitasse";
  return {};
}

}  // namespace

TuningCache::TuningCache(std::filesystem::path file) : file_(std::move(file)) {
  std::ifstream in(file_);
  for (std::string line; std::getline(in, line);) {
    std::istringstream fields(line);
    std::size_t winner = 0;
    std::string key;
    if (fields >> winner >> std::ws && std::getline(fields, key)) winners_[key] = winner;
  }
}

TuningCache TuningCache::For(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  const std::filesystem::path folder = CacheFolder();
  return TuningCache(folder.empty() ? folder : folder / (name + ".txt"));
}

std::optional<std::size_t> TuningCache::Find(const std::string& key) const {
  const auto found = winners_.find(key);
  return found == winners_.end() ? std::nullopt : std::optional(found->second);
}

void TuningCache::Store(const std::string& key, std::size_t winner) {
  winners_[key] = winner;
  if (file_.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(file_.parent_path(), ignored);
  std::ofstream(file_, std::ios::app) << Text(winner, ' ', key, '\n');  // A single write keeps processes' lines apart.
}

}  // namespace framework::gpu
