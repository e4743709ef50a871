// Finds and reads files, and writes them so that a crash or a full disk never leaves a partial file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/io/content.hpp"
#include "framework/io/temporary.hpp"

namespace framework {

// Returns the folder that holds a file, which is "." for a bare name.
std::filesystem::path FolderOf(const std::filesystem::path& file);
// A path that cannot be examined counts as missing.
bool Exists(const std::filesystem::path& path);

// A relative path is tried from the working directory, then beside the file that names it. Returns `named` if neither
// exists, so that the error which follows shows what the user wrote.
std::filesystem::path ResolvePath(const std::filesystem::path& named, const std::filesystem::path& named_in);

// Splits a list of files at its commas, except for those that are part of the name of an existing file.
std::vector<std::string> SplitPaths(std::string_view list, const std::filesystem::path& named_in = {});

// Returns whether the file exists, and its permissions forbid writing. That holds for root too, if nobody may write.
bool IsWriteProtected(const std::filesystem::path& file);

// A file or pipe that is open for reading.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);  // Throws if it is missing, unreadable or a folder.
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  int descriptor() const { return descriptor_; }
  std::int64_t size() const { return size_; }  // The size of a pipe is 0.
  // Appends the next `limit` bytes, or as many as are left.
  void Read(std::size_t limit, std::string& out);

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

std::string ReadFile(const std::filesystem::path& file);

inline constexpr std::size_t kMaxTextBytes = std::size_t{1} << 30;

// Reads a text file without decoding it. Throws if it is too large, or if its kind of content is not in `accepted`.
// The message says that the file is not `expected`, such as "a prototxt".
std::string ReadTextBytes(const std::filesystem::path& file, std::string_view expected,
                          std::initializer_list<Content> accepted);

// Reads a text file, which may be empty, and decodes it with DecodeText.
std::string ReadText(const std::filesystem::path& file, std::string_view expected);

struct ListLine {
  int number = 0;  // The line number, counted from 1.
  std::string text;
};

// Removes the quotes that spreadsheets and file managers put around a name.
std::string_view Unquote(std::string_view name);

// Returns the lines of a text file that are not blank, without the spaces around them.
std::vector<ListLine> ReadList(const std::filesystem::path& file);

// Writes to a temporary file, which Commit syncs and renames. Until then, a file of that name stays as it was.
class AtomicFile {
 public:
  // Creates the folder if need be. Throws if the file is write-protected. A file that is replaced keeps its
  // permissions.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Write(std::string_view bytes);
  void Commit();

  // For a library that opens its own file: it writes one in this folder, and CommitFile moves that into place.
  std::filesystem::path scratch_folder() const;
  void CommitFile(const std::filesystem::path& finished);

  [[noreturn]] void Fail(int error) const;  // Explains a value of errno.

 private:
  void CopyOwnership(int descriptor) const;

  std::filesystem::path path_;
  std::filesystem::path target_;        // `path_` with its links resolved.
  std::optional<Temporary> temporary_;  // Empty for a device or a pipe, which is written directly.
  int device_ = -1;
};

void WriteFile(const std::filesystem::path& file, std::string_view bytes);  // Writes through an AtomicFile.

// Creates the folder for `file`, and checks that files can be written there. Also removes the partial files that killed
// processes have left in it.
void PrepareOutputFolder(const std::filesystem::path& file);

}  // namespace framework
