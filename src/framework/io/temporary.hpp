// Temporary files and folders, which are cleaned up even if the process that made them is killed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace framework {

// The names of unfinished outputs start with this. They are hidden, and no search for snapshots matches them.
inline constexpr std::string_view kPartialPrefix = ".partial-";

// A temporary is locked while the object lives, and is then removed with its contents. Failures throw
// std::system_error.
class Temporary {
 public:
  enum class Kind : std::uint8_t { kFile, kFolder };

  Temporary(Kind kind, const std::filesystem::path& parent, std::string_view prefix);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }  // For a file, the descriptor is open for writing.

  // Renames the temporary to `target`, after which it is no longer removed.
  void KeepAs(const std::filesystem::path& target);

 private:
  bool TryToCreate(Kind kind);

  std::filesystem::path path_;
  int descriptor_ = -1;
};

// Removes the temporaries that this user's killed processes have left in a folder. It ignores all errors.
void RemoveAbandonedTemporaries(const std::filesystem::path& parent, std::string_view prefix);

}  // namespace framework
