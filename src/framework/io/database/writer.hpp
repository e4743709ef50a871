// Writes a new database beside its destination, and moves it there once it is whole.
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

// Without a Commit, it leaves nothing behind.
class DatabaseWriter {
 public:
  static constexpr std::size_t kLongestKey = 511;  // LMDB's limit.

  // Throws if there is anything but an empty folder at `path`.
  DatabaseWriter(const std::filesystem::path& path, Backend backend);
  DatabaseWriter(const DatabaseWriter&) = delete;
  DatabaseWriter& operator=(const DatabaseWriter&) = delete;
  ~DatabaseWriter();

  void Put(std::string_view key, std::string_view value);
  // The part of Commit that a full disk can fail. Do it for all of several databases before committing any.
  void Finish();
  void Commit();

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

 private:
  template <class Action>
  void Writing(const Action& action);

  std::filesystem::path path_;
  std::filesystem::path target_;  // Where `path_` leads.
  std::optional<Temporary> partial_;
  std::unique_ptr<RecordSink> sink_;
  std::int64_t size_ = 0;
};

}  // namespace framework
