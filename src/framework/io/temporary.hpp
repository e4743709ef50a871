// Files and folders that last no longer than their use, even if the process that made them is killed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace framework {

// What is still being written. Such names are hidden, and match no search for snapshots.
inline constexpr std::string_view kPartialPrefix = ".partial-";

// Locked while it lives, and removed at its end with all that it holds. Failures are std::system_errors.
class Temporary {
 public:
  enum class Kind : std::uint8_t { kFile, kFolder };

  Temporary(Kind kind, const std::filesystem::path& parent, std::string_view prefix);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }  // A file is open for writing.

  // Moves it to where it will stay.
  void KeepAs(const std::filesystem::path& target);

 private:
  bool TryToCreate(Kind kind);

  std::filesystem::path path_;
  int descriptor_ = -1;
};

// Removes the temporaries that this user's killed processes have left in a folder. Never fails.
void RemoveAbandonedTemporaries(const std::filesystem::path& parent, std::string_view prefix);

}  // namespace framework
