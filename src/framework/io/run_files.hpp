// The files that a training run writes under one prefix. A run never destroys those of another.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace framework {

class RunFiles {
 public:
  // Creates the folder, checks that it can be written, and claims the prefix. Throws if another process on this machine
  // has claimed it. With `overwrite`, an earlier run's files are moved aside only if they are write-protected.
  RunFiles(std::filesystem::path prefix, bool overwrite);

  // Moves those of the files that exist into a new folder PREFIX_earlier_N, and logs that.
  void SetAside(std::vector<std::filesystem::path> files) const;

 private:
  class Claim;

  std::filesystem::path prefix_;
  bool overwrite_;
  std::shared_ptr<const Claim> claim_;
};

// Returns whether both exist, and are one file.
bool IsSameFile(const std::filesystem::path& one, const std::filesystem::path& other);

// Returns the files whose paths start with `prefix`, and go on with an ending that `matches` accepts.
std::vector<std::filesystem::path> FilesWithPrefix(const std::filesystem::path& prefix,
                                                   const std::function<bool(std::string_view ending)>& matches);

}  // namespace framework
