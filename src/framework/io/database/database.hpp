// Reads LMDB and LevelDB databases. Each is a folder of records, which are sorted in the byte order of their keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "framework/error.hpp"

namespace framework {

enum class Backend : std::uint8_t { kLmdb, kLevelDb };

std::string_view ToString(Backend backend);  // "LMDB" or "LevelDB".

// A large value is fetched when it is first asked for, so that the threads that decode records also share the reading.
// A record is used by one thread at a time, while its database is open.
class Record {
 public:
  using Fetch = std::function<void(std::span<char> value)>;

  // `storage` owns the key and the value.
  Record(std::shared_ptr<const void> storage, std::string_view key, std::string_view value)
      : storage_(std::move(storage)), key_(key), value_(value), size_(value.size()) {}
  Record(std::shared_ptr<const void> storage, std::string_view key, std::size_t size, Fetch fetch)
      : storage_(std::move(storage)), key_(key), size_(size), fetch_(std::move(fetch)) {}

  std::string_view key() const { return key_; }
  std::string_view value() const;

 private:
  std::shared_ptr<const void> storage_;
  std::string_view key_;
  mutable std::string_view value_;
  std::size_t size_;
  Fetch fetch_;
  mutable std::shared_ptr<char[]> fetched_;
};

// Reading never changes a database, so it may be read-only, and any number of readers may have it open.
class Database {
 public:
  // Detects the backend. `preferred` decides if the folder holds both kinds. Throws if the database has no records.
  static std::unique_ptr<Database> Open(const std::filesystem::path& path, Backend preferred = Backend::kLmdb);

  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  // Returns the number of records, on any thread. For a LevelDB, the first call reads the whole database.
  virtual std::int64_t size() const = 0;

  // Only one thread at a time may move the cursor. Next returns nothing after the last record.
  virtual std::optional<Record> Next() = 0;
  virtual bool Skip() { return Next().has_value(); }  // Passes over a record, and returns whether there was one.
  virtual void Rewind() = 0;

  // Prefixes an error about a record, such as "is not a Datum", with the names of this database and that record.
  Error Blame(const Record& record, const Error& error) const;

 protected:
  explicit Database(const std::filesystem::path& path) : origin_(path.string()) {}

  const Origin& origin() const { return origin_; }
  [[noreturn]] void FailDamaged(std::string_view reason) const;

 private:
  Origin origin_;
};

}  // namespace framework
