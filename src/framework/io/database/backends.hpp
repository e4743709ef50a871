// The two libraries behind Database and DatabaseWriter, one a file.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "framework/io/database/database.hpp"

namespace framework {

// Fills a new database. Errors hold the library's reason alone.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void Put(std::string_view key, std::string_view value) = 0;
  virtual void Finish() = 0;  // Returns once all is on the disk.
};

// `path` is what errors call it.
std::unique_ptr<Database> OpenLmdb(const std::filesystem::path& path, const std::filesystem::path& data_file);
std::unique_ptr<Database> OpenLevelDb(const std::filesystem::path& path);

// In an empty folder.
std::unique_ptr<RecordSink> CreateLmdb(const std::filesystem::path& folder);
std::unique_ptr<RecordSink> CreateLevelDb(const std::filesystem::path& folder);

}  // namespace framework
