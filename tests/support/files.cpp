#include "tests/support/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace framework::test {
namespace {

namespace fs = std::filesystem;

fs::path ProgramDir() { return fs::read_symlink("/proc/self/exe").parent_path(); }

fs::path FindSourceDir() {
  if (const char* given = std::getenv("DEMITASSE_SOURCE_DIR")) return fs::absolute(given);
  for (fs::path folder = ProgramDir(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / "proto/caffe.proto") && fs::exists(folder / "tests/support")) return folder;
  }
  return DEMITASSE_SOURCE_DIR;
}

}  // namespace

fs::path SourceDir() {
  static const fs::path kSourceDir = FindSourceDir();
  return kSourceDir;
}

fs::path ToolPath(std::string_view name) { return ProgramDir().parent_path() / "tools" / name; }

std::string ReadFile(const fs::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot read " + file.string());
  std::ostringstream content;
  content << stream.rdbuf();
  return content.str();
}

void WriteFile(const fs::path& file, std::string_view content) {
  if (file.has_parent_path()) fs::create_directories(file.parent_path());
  std::ofstream stream(file, std::ios::binary);
  if (!(stream << content << std::flush)) throw std::runtime_error("cannot write " + file.string());
}

ScratchDir::ScratchDir() {
  std::string name = fs::absolute(fs::temp_directory_path() / "demitasse-test-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
  fs::current_path(path_);
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  fs::current_path(previous_, ignored);
  fs::remove_all(path_, ignored);
}

void ScratchDir::CopyContentsOf(const fs::path& folder) const {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) WriteFile(path_ / entry.path().lexically_relative(folder), ReadFile(entry.path()));
  }
}

}  // namespace framework::test
