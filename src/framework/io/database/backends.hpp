// The LMDB and LevelDB implementations behind Database and DatabaseWriter. Each has a source file of its own.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "framework/io/database/database.hpp"

namespace framework {

// Fills a new database. An error has only the library's reason, and the caller adds the database's name.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void Put(std::string_view key, std::string_view value) = 0;
  virtual void Finish() = 0;  // Returns once every record is on the disk.
};

// `path` is the name of the database in error messages.
std::unique_ptr<Database> OpenLmdb(const std::filesystem::path& path, const std::filesystem::path& data_file);
std::unique_ptr<Database> OpenLevelDb(const std::filesystem::path& path);

// Both create a database in a folder that exists and is empty.
std::unique_ptr<RecordSink> CreateLmdb(const std::filesystem::path& folder);
std::unique_ptr<RecordSink> CreateLevelDb(const std::filesystem::path& folder);

}  // namespace framework
