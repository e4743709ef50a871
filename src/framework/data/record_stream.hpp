// Presents a database as an endless sequence of records, which wraps round at its end.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "framework/data/item_order.hpp"
#include "framework/io/database/database.hpp"

namespace framework {

class RecordStream {
 public:
  // The sequence starts `skip` records in.
  RecordStream(std::unique_ptr<Database> database, std::int64_t skip) : database_(std::move(database)), skip_(skip) {}

  // Reads all the records into memory, but for large values, and from now on serves each epoch in a new order.
  void Shuffle(std::uint64_t seed);

  const Database& database() const { return *database_; }

  // Databases cannot seek to a position, so a jump steps over records. It passes through the database at most twice.
  std::vector<Record> Read(std::int64_t first, std::int64_t count);

 private:
  void MoveTo(std::int64_t position);
  Record Take();
  void Wrap();

  std::unique_ptr<Database> database_;
  std::int64_t skip_;
  std::int64_t next_ = 0;             // The index of the record that the cursor reads next.
  std::optional<std::int64_t> size_;  // The number of records, known once the cursor has reached the end.
  std::vector<Record> shuffled_;
  std::optional<ItemOrder> order_;
};

}  // namespace framework
