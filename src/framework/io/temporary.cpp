#include "framework/io/temporary.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <ctime>
#include <string>
#include <system_error>
#include <utility>

#include "framework/error.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

// Returns the suffix with which the names of this machine's temporaries end.
std::string HostSuffix() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  return Text('@', host.data());
}

// A temporary of this machine is abandoned if it is not locked. A shared file system may lack locks, or hide those of
// other machines, so any other file counts as abandoned only once it is old.
bool IsAbandoned(const fs::path& path, int descriptor) {
  constexpr std::time_t kMaxIdleSeconds = 3600;
  struct stat status{};
  if (::fstat(descriptor, &status) != 0 || status.st_uid != ::geteuid()) return false;
  const bool locked_by_us = ::flock(descriptor, LOCK_SH | LOCK_NB) == 0;
  if (!locked_by_us && errno == EWOULDBLOCK) return false;
  if (locked_by_us && path.native().ends_with(HostSuffix())) return true;
  return S_ISREG(status.st_mode) && std::time(nullptr) - status.st_mtime > kMaxIdleSeconds;
}

}  // namespace

Temporary::Temporary(Kind kind, const fs::path& parent, std::string_view prefix) {
  static std::atomic<std::uint64_t> counter = 0;
  do {
    path_ = fs::absolute(parent) / Text(prefix, ::getpid(), '-', counter++, HostSuffix());
  } while (!TryToCreate(kind));
}

// Returns false if the name is taken, or if another process took the new entry for abandoned before it was locked.
bool Temporary::TryToCreate(Kind kind) {
  if (kind == Kind::kFile) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } else if (::mkdir(path_.c_str(), S_IRWXU) == 0) {
    descriptor_ = ::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor_ < 0 && errno == ENOENT) return false;
  }
  if (descriptor_ < 0) {
    const int error = errno;
    if (error == EEXIST) return false;
    throw std::system_error(error, std::generic_category(), Text("cannot write in ", path_.parent_path()));
  }
  const bool contested = ::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  const bool removed = ::access(path_.c_str(), F_OK) != 0 && errno == ENOENT;
  if (contested || removed) ::close(std::exchange(descriptor_, -1));
  return descriptor_ >= 0;
}

Temporary::~Temporary() {
  ::close(descriptor_);
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

void Temporary::KeepAs(const fs::path& target) {
  fs::rename(path_, target);
  path_.clear();
}

void RemoveAbandonedTemporaries(const fs::path& parent, std::string_view prefix) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix) || name.find('@') == std::string::npos) continue;
    const int descriptor = ::open(entry->path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) continue;
    if (IsAbandoned(entry->path(), descriptor)) fs::remove_all(entry->path(), error);
    ::close(descriptor);
  }
}

}  // namespace framework
