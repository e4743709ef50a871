// The files of an HDF5 list, seen as one table: a column for each dataset name, cut into slabs of rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "framework/error.hpp"
#include "framework/format.hpp"
#include "framework/shape.hpp"

namespace framework {

class Hdf5Table {
 public:
  struct Column {
    std::string name;
    Shape row_shape;
    std::int64_t row_size = 0;
    bool bytes = true;  // Unsigned bytes stay so in memory. Every other type becomes float.

    std::int64_t row_bytes() const { return row_size * (bytes ? 1 : std::int64_t{sizeof(float)}); }
  };

  // Consecutive rows of one file, read in one go.
  struct Slab {
    std::int64_t file = 0;
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
  };

  // Checks every file of the list, but reads no values.
  Hdf5Table(const std::filesystem::path& list, const std::vector<std::string>& datasets);

  const std::vector<Column>& columns() const { return columns_; }
  std::int64_t rows() const { return rows_; }
  std::int64_t row_bytes() const;  // In memory, over all columns.

  // All rows in order, `usual_rows` at a time. To unpack each chunk only once, a slab may have up to `most_rows`.
  std::vector<Slab> Cut(std::int64_t usual_rows, std::int64_t most_rows) const;
  // Reads a slab into one array for each column. Any thread may call it.
  void Read(const Slab& slab, std::span<std::byte* const> out) const;

 private:
  struct File {
    std::filesystem::path path;
    Origin origin;  // Its line in the list.
    std::int64_t rows = 0;
    std::int64_t chunk_rows = 1;  // Of the widest column.
  };

  void Inspect(File& file);

  Origin origin_;
  std::filesystem::path directory_ = std::filesystem::current_path();  // A script may change it later.
  std::vector<Column> columns_;
  std::vector<File> files_;
  std::int64_t rows_ = 0;
};

}  // namespace framework
