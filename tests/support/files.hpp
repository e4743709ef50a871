// Where tests find their data and the tools, and where they may write.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace framework::test {

// Returns the checkout: DEMITASSE_SOURCE_DIR if that is set, else the nearest checkout above this program, else the one
// that the program was built from.
std::filesystem::path SourceDir();
std::filesystem::path ToolPath(std::string_view name);

std::string ReadFile(const std::filesystem::path& file);
void WriteFile(const std::filesystem::path& file, std::string_view content);  // Creates the folders on the way.

// Makes a new, empty folder the working directory for the lifetime of this object.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  const std::filesystem::path& path() const { return path_; }
  void CopyContentsOf(const std::filesystem::path& folder) const;  // The copies are writable.

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::filesystem::path path_;
};

}  // namespace framework::test
