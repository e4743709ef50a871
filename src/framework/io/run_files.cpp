#include "framework/io/run_files.hpp"

#include <fcntl.h>
#include <glog/logging.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

}  // namespace

// A lock on one byte of the folder, whose offset stands for the prefix. It needs no file, and ends with the process. A
// folder can only have shared locks, so a claim takes one and then asks whether anybody else has one too.
class RunFiles::Claim {
 public:
  explicit Claim(const fs::path& prefix)
      : folder_(::open(FolderOf(prefix).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    const auto offset = static_cast<off_t>(std::hash<std::string>{}(prefix.filename()) >> 2);
    struct flock range{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
    if (::fcntl(folder_, F_OFD_SETLK, &range) != 0) return;  // This file system has no locks.
    range.l_type = F_WRLCK;
    is_contested_ = ::fcntl(folder_, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { ::close(folder_); }

  // The runs of one process share a claim, since a script often builds a solver again while the old one still exists.
  static std::shared_ptr<const Claim> On(const fs::path& prefix) {
    static std::mutex mutex;
    static std::map<fs::path, std::weak_ptr<const Claim>> claims;
    const std::scoped_lock lock(mutex);
    std::erase_if(claims, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<const Claim>& known = claims[fs::canonical(FolderOf(prefix)) / prefix.filename()];
    std::shared_ptr<const Claim> claim = known.lock();
    if (!claim) known = claim = std::make_shared<const Claim>(prefix);
    if (!claim->is_contested_) return claim;
    throw Error(Text("another run is still writing its snapshots as ", prefix, "_*; stop it, or use another prefix"));
  }

 private:
  int folder_;
  bool is_contested_ = false;
};

RunFiles::RunFiles(fs::path prefix, bool overwrite) : prefix_(std::move(prefix)), overwrite_(overwrite) {
  PrepareOutputFolder(Text(prefix_, "_*"));
  claim_ = Claim::On(prefix_);
}

void RunFiles::SetAside(std::vector<fs::path> files) const {
  std::error_code error;
  std::erase_if(files, [&](const fs::path& file) {
    return !fs::is_regular_file(file, error) || (overwrite_ && !IsWriteProtected(file));
  });
  if (files.empty()) return;
  fs::path folder;
  for (int number = 1; folder.empty() || fs::exists(folder, error); ++number)
    folder = Text(prefix_, "_earlier_", number);
  fs::create_directory(folder, error);
  for (const fs::path& file : files) {
    if (!error) fs::rename(file, folder / file.filename(), error);
    if (!error) continue;
    throw Error(Origin(file.string()), Text("is from an earlier run, and cannot be moved to ", folder, " (",
                                            Decapitalize(error.message()), "); move it, or use another prefix"));
  }
  LOG(INFO) << "Moved " << Plural(std::ssize(files), "file") << " of an earlier run to " << folder.string();
}

bool IsSameFile(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

std::vector<fs::path> FilesWithPrefix(const fs::path& prefix, const std::function<bool(std::string_view)>& matches) {
  const std::string start = prefix.filename();
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(FolderOf(prefix), error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(start) && matches(std::string_view(name).substr(start.size()))) {
      files.push_back(prefix.parent_path() / name);
    }
  }
  // Starting afresh could overwrite the files of a folder that cannot be listed.
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Error(Origin(FolderOf(prefix).string()),
                Text("cannot be searched for snapshots (", error.message(), "); check it"));
  }
  return files;
}

}  // namespace framework
