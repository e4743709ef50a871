// LMDB and LevelDB databases: folders of records, in the byte order of their keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "framework/error.hpp"

namespace framework {

enum class Backend : std::uint8_t { kLmdb, kLevelDb };

std::string_view ToString(Backend backend);  // "LMDB" or "LevelDB".

// Valid for as long as its database is open, wherever the cursor moves.
struct Record {
  std::string_view key;
  std::string_view value;
  std::shared_ptr<const std::string> copy;  // Holds both, unless they lie in a mapped file.
};

// Reading never changes a database, so it may be read-only, and any number of readers may have it open.
class Database {
 public:
  // The kind is detected. `preferred` decides if the folder holds both. Throws if there is no record.
  static std::unique_ptr<Database> Open(const std::filesystem::path& path, Backend preferred = Backend::kLmdb);

  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  // Any thread may ask. A LevelDB has to be read through to answer, the first time.
  virtual std::int64_t size() const = 0;

  // One thread at a time may move the cursor.
  virtual std::optional<Record> Next() = 0;  // Nothing after the last.
  virtual void Rewind() = 0;

  // Gives an error whose message lacks its subject this database and that record.
  Error Blame(const Record& record, const Error& error) const;

 protected:
  explicit Database(const std::filesystem::path& path) : origin_(path.string()) {}

  [[noreturn]] void FailDamaged(std::string_view reason) const;

 private:
  Origin origin_;
};

}  // namespace framework
