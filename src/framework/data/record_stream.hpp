// A database as an endless sequence of records, which wraps round at its end.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "framework/io/database/database.hpp"

namespace framework {

class RecordStream {
 public:
  // The sequence starts `skip` records in.
  RecordStream(std::unique_ptr<Database> database, std::int64_t skip) : database_(std::move(database)), skip_(skip) {}

  const Database& database() const { return *database_; }

  // Databases have no index by position, so a jump steps over records: never more than twice through.
  std::vector<Record> Read(std::int64_t first, std::int64_t count);

 private:
  void MoveTo(std::int64_t position);
  Record Take();
  void Wrap();

  std::unique_ptr<Database> database_;
  std::int64_t skip_;
  std::int64_t next_ = 0;             // The cursor's place in the database.
  std::optional<std::int64_t> size_;  // Once the cursor has met the end.
};

}  // namespace framework
