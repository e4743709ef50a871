#include "framework/io/files.hpp"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>
#include <tuple>
#include <utility>

#include "framework/error.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/foreign_formats.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

std::string Reason(int error) { return Decapitalize(std::generic_category().message(error)); }

// Finds a file whose name differs only in case, which Windows and macOS overlook. It gives up on a large folder.
std::optional<fs::path> FindInAnotherCase(const fs::path& file) {
  constexpr int kMaxEntries = 2000;
  std::error_code error;
  fs::directory_iterator entry(FolderOf(file), error);
  for (int seen = 0; entry != fs::directory_iterator() && seen < kMaxEntries; entry.increment(error), ++seen) {
    fs::path name = entry->path().filename();
    if (name != file.filename() && ::strcasecmp(name.c_str(), file.filename().c_str()) == 0) return name;
  }
  return std::nullopt;
}

std::string RemedyForMissing(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_symlink(file, ignored))
    return Text("it is a link to ", fs::read_symlink(file, ignored), ", which is gone");
  if (!IsUtf8(file.native())) return "its name is not in UTF-8, so save the file that names it as UTF-8";
  if (file.native().starts_with("~/")) return "only a shell expands \"~\", so write the folder out";
  if (const auto name = FindInAnotherCase(file)) return Text("did you mean \"", *name, "\"?");
  if (file.is_absolute()) return "check the path";
  return Text("check the path (the working directory is ", fs::current_path(ignored), ")");
}

[[noreturn]] void FailToRead(const fs::path& file, int error) {
  const Origin origin(file.string());
  if (error == EISDIR) throw Error(origin, "is a folder; name a file in it");
  if (error != ENOENT) throw Error(origin, "cannot be read: " + Reason(error));
  if (file.empty()) throw Error("a file name is empty");
  throw Error(origin, "no such file; " + RemedyForMissing(file));
}

// In UTF-16, each ASCII character comes with a zero byte. This only chooses the message for a file that is refused.
bool ResemblesUtf16(std::string_view head) {
  std::string letters(head);
  const std::size_t zeros = std::erase(letters, '\0');
  return zeros > 0 && 2 * zeros <= head.size() && Classify(letters) != Content::kBinary;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\v\f";
  const std::size_t first = text.find_first_not_of(kSpaces);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

// Makes a rename in the folder survive a power cut. Some file systems cannot sync a folder, so errors are ignored.
void SyncFolder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

fs::path FolderOf(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

fs::path ResolvePath(const fs::path& named, const fs::path& named_in) {
  std::error_code ignored;
  if (named.empty() || named.is_absolute() || fs::exists(named, ignored)) return named;
  const fs::path beside = named_in.parent_path() / named;
  return fs::exists(beside, ignored) ? beside : named;
}

std::vector<std::string> SplitPaths(std::string_view list, const fs::path& named_in) {
  std::vector<std::string> files;
  while (!list.empty()) {
    const auto names_file = [&](std::size_t length) {
      std::error_code ignored;
      return fs::is_regular_file(ResolvePath(Trim(list.substr(0, length)), named_in), ignored);
    };
    const auto next_comma = [&](std::size_t from) { return std::min(list.find(',', from), list.size()); };
    std::size_t end = next_comma(0);
    while (end < list.size() && !names_file(end)) end = next_comma(end + 1);
    if (!names_file(end)) end = next_comma(0);
    if (const std::string_view file = Trim(list.substr(0, end)); !file.empty()) files.emplace_back(file);
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return files;
}

bool IsWriteProtected(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return false;
  const bool nobody_may = (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0;
  return nobody_may || (::faccessat(AT_FDCWD, file.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES);
}

InputFile::InputFile(fs::path path) : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) FailToRead(path_, errno);
  struct stat status{};
  if (::fstat(descriptor_, &status) == 0 && S_ISDIR(status.st_mode)) {
    ::close(descriptor_);
    FailToRead(path_, EISDIR);
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::Read(std::size_t limit, std::string& out) {
  constexpr std::size_t kBlock = std::size_t{1} << 16;
  out.reserve(out.size() + std::min(limit, static_cast<std::size_t>(size_) + kBlock));
  while (limit > 0) {
    const std::size_t start = out.size();
    out.resize(start + std::min(limit, kBlock));
    const ssize_t result = ::read(descriptor_, out.data() + start, out.size() - start);
    if (result < 0 && errno != EINTR) FailToRead(path_, errno);
    out.resize(start + std::max<ssize_t>(result, 0));
    if (result == 0) return;
    limit -= out.size() - start;
  }
}

std::string ReadFile(const fs::path& file) {
  std::string bytes;
  InputFile(file).Read(std::numeric_limits<std::size_t>::max(), bytes);
  return bytes;
}

std::string ReadTextBytes(const fs::path& file, std::string_view expected, std::initializer_list<Content> accepted) {
  InputFile input(file);
  std::string bytes;
  input.Read(kHeadBytes, bytes);
  const Content content = Classify(bytes);
  if (content == Content::kBinary && ResemblesUtf16(bytes)) {
    throw Error(Origin(file.string()), "has zero bytes, like UTF-16 without a byte order mark; save it as UTF-8");
  }
  if (std::ranges::count(accepted, content) == 0) {
    RefuseForeignFormat(file, bytes, expected);
    throw WrongContent(file, content, expected);
  }
  const auto check_size = [&](std::size_t size) {
    if (size <= kMaxTextBytes) return;
    throw Error(Origin(file.string()), Text("is too large for ", expected, ": the limit is 1 GiB; check the path"));
  };
  check_size(input.size());
  input.Read(kMaxTextBytes, bytes);
  check_size(bytes.size());  // A pipe's size is known only after reading.
  return bytes;
}

std::string ReadText(const fs::path& file, std::string_view expected) {
  return DecodeText(ReadTextBytes(file, expected, {Content::kText, Content::kEmpty}), Origin(file.string()));
}

std::string_view Unquote(std::string_view name) {
  const bool quoted = name.starts_with('"') && name.find('"', 1) == name.size() - 1;
  return quoted ? name.substr(1, name.size() - 2) : name;
}

std::vector<ListLine> ReadList(const fs::path& file) {
  const std::string text = ReadText(file, "a text file with one entry a line");
  std::vector<ListLine> lines;
  int number = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = Trim(std::string_view(text).substr(start, end - start));
    ++number;
    if (!line.empty()) lines.push_back({number, std::string(line)});
    start = end + 1;
  }
  return lines;
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  if (!path_.has_filename()) Fail(EISDIR);
  if (fs::exists(path_, error) && !fs::is_regular_file(path_, error)) {
    device_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (device_ < 0) Fail(errno);
    return;
  }
  if (IsWriteProtected(path_)) {
    throw Error(Origin(path_.string()), "is write-protected, so it stays as it is; choose another name, or use chmod");
  }
  fs::create_directories(FolderOf(path_), error);
  if (error) Fail(error.value());
  target_ = fs::weakly_canonical(path_, error);
  if (error) Fail(error.value());
  try {
    temporary_.emplace(Temporary::Kind::kFile, FolderOf(target_), kPartialPrefix);
  } catch (const std::system_error& failure) {
    Fail(failure.code().value());
  }
  CopyOwnership(temporary_->descriptor());
}

// Only root may give a file away, and some file systems have no permissions, so failures are ignored.
void AtomicFile::CopyOwnership(int descriptor) const {
  struct stat replaced{};
  if (::stat(target_.c_str(), &replaced) != 0) return;
  if (::fchown(descriptor, replaced.st_uid, replaced.st_gid) != 0) {
    std::ignore = ::fchown(descriptor, ::geteuid(), replaced.st_gid);
  }
  ::fchmod(descriptor, replaced.st_mode & ALLPERMS);
}

AtomicFile::~AtomicFile() {
  if (device_ >= 0) ::close(device_);
}

void AtomicFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(temporary_ ? temporary_->descriptor() : device_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) Fail(errno);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void AtomicFile::Commit() {
  if (!temporary_) return;
  if (::fsync(temporary_->descriptor()) != 0 && errno != EINVAL) Fail(errno);
  try {
    temporary_->KeepAs(target_);
  } catch (const std::system_error& failure) {
    Fail(failure.code().value());
  }
  temporary_.reset();
  SyncFolder(FolderOf(target_));
}

fs::path AtomicFile::scratch_folder() const { return temporary_ ? FolderOf(target_) : fs::temp_directory_path(); }

void AtomicFile::CommitFile(const fs::path& finished) {
  if (!temporary_) return Write(ReadFile(finished));
  const InputFile file(finished);
  CopyOwnership(file.descriptor());
  if (::fsync(file.descriptor()) != 0 && errno != EINVAL) Fail(errno);
  if (::rename(finished.c_str(), target_.c_str()) != 0) Fail(errno);
  temporary_.reset();
  SyncFolder(FolderOf(target_));
}

void AtomicFile::Fail(int error) const {
  const bool full = error == ENOSPC || error == EDQUOT;
  throw Error(Origin(path_.string()),
              full ? "cannot be written: the disk is full, but earlier files are intact; free some space or write to "
                     "another disk"
                   : Text("cannot be written: ", Reason(error), "; choose another path"));
}

void WriteFile(const fs::path& file, std::string_view bytes) {
  AtomicFile out(file);
  out.Write(bytes);
  out.Commit();
}

void PrepareOutputFolder(const fs::path& file) {
  RemoveAbandonedTemporaries(FolderOf(file), kPartialPrefix);
  // `file` may be only a prefix, and so the name of a folder.
  std::error_code ignored;
  const bool taken = !file.has_filename() || (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored));
  AtomicFile(taken ? FolderOf(file) / ".probe" : file).Write("\n");  // The probe is never committed.
}

}  // namespace framework
