#include "framework/io/database/writer.hpp"

#include "framework/io/content.hpp"
#include "framework/io/database/backends.hpp"
#include "framework/io/files.hpp"

namespace framework {

namespace fs = std::filesystem;

template <class Action>
void DatabaseWriter::RunNamingDatabase(const Action& action) {
  const auto failure = [&](const std::string& reason) {
    return Error(Origin(path_.string()), Text("cannot be written: ", reason, "; check the path, and the disk's space"));
  };
  try {
    action();
  } catch (const Error& error) {
    throw failure(error.message());
  } catch (const std::system_error& error) {
    throw failure(Decapitalize(error.code().message()));
  }
}

DatabaseWriter::DatabaseWriter(const fs::path& path, Backend backend) : path_(path) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !(fs::is_directory(path, ignored) && fs::is_empty(path, ignored))) {
    throw Error(Origin(path.string()), "exists already; remove it first, or choose another name");
  }
  if (IsWriteProtected(path))
    throw Error(Origin(path.string()), "is write-protected; choose another name, or use chmod");
  RunNamingDatabase([&] {
    target_ = fs::weakly_canonical(fs::absolute(path));
    if (!target_.has_filename()) target_ = target_.parent_path();
    fs::create_directories(target_.parent_path());
    RemoveAbandonedTemporaries(target_.parent_path(), kPartialPrefix);
    partial_.emplace(Temporary::Kind::kFolder, target_.parent_path(), kPartialPrefix);
    // The database goes in a subfolder, because a temporary folder is readable only by its owner.
    const fs::path folder = partial_->path() / target_.filename();
    // An empty folder that the database replaces passes on its permissions.
    fs::create_directory(folder);
    if (fs::exists(target_)) fs::permissions(folder, fs::status(target_).permissions());
    sink_ = backend == Backend::kLmdb ? CreateLmdb(folder) : CreateLevelDb(folder);
  });
}

DatabaseWriter::~DatabaseWriter() = default;

void DatabaseWriter::Put(std::string_view key, std::string_view value) {
  RunNamingDatabase([&] { sink_->Put(key, value); });
  ++size_;
}

void DatabaseWriter::Finish() {
  if (sink_) RunNamingDatabase([&] { sink_->Finish(); });
  sink_.reset();
}

void DatabaseWriter::Commit() {
  Finish();
  RunNamingDatabase([&] { fs::rename(partial_->path() / target_.filename(), target_); });
  partial_.reset();
}

}  // namespace framework
