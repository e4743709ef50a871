// Writes a new database beside its destination, and moves it there once it is complete.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "framework/io/database/database.hpp"
#include "framework/io/temporary.hpp"

namespace framework {

class RecordSink;

// A writer that is destroyed before Commit leaves no files behind.
class DatabaseWriter {
 public:
  static constexpr std::size_t kMaxKeyBytes = 511;  // LMDB's limit.

  // Throws if there is anything but an empty folder at `path`.
  DatabaseWriter(const std::filesystem::path& path, Backend backend);
  DatabaseWriter(const DatabaseWriter&) = delete;
  DatabaseWriter& operator=(const DatabaseWriter&) = delete;
  ~DatabaseWriter();

  void Put(std::string_view key, std::string_view value);
  // Does the part of Commit that can fail on a full disk. With several databases, finish all before committing any.
  void Finish();
  void Commit();

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

 private:
  template <class Action>
  void RunNamingDatabase(const Action& action);

  std::filesystem::path path_;
  std::filesystem::path target_;  // `path_` with its links resolved.
  std::optional<Temporary> partial_;
  std::unique_ptr<RecordSink> sink_;
  std::int64_t size_ = 0;
};

}  // namespace framework
