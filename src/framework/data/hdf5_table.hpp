// Presents the files of an HDF5 list as one table, which has a column for each dataset name and is read in slabs of
// rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "framework/data/unpacked_rows.hpp"
#include "framework/error.hpp"
#include "framework/format.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/shape.hpp"

namespace framework {

class Hdf5Table {
 public:
  struct Column {
    std::string name;
    Shape row_shape;
    std::int64_t row_size = 0;
    bool bytes = true;  // Whether the values stay unsigned bytes in memory. Other types become floats.

    std::int64_t row_bytes() const { return row_size * (bytes ? 1 : std::int64_t{sizeof(float)}); }
  };

  // Consecutive rows of one file, read in one go.
  struct Slab {
    std::int64_t file = 0;
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
    std::int64_t step = 0;  // The number of rows in each whole slab of this file.
  };

  // Checks every file of the list, but reads no values.
  Hdf5Table(const std::filesystem::path& list, const std::vector<std::string>& datasets);

  const std::vector<Column>& columns() const { return columns_; }
  std::int64_t rows() const { return rows_; }
  std::int64_t row_bytes() const;  // The size of a row in memory, summed over the columns.

  // Cuts the rows, in order, into slabs of about `target_rows`. A slab may have up to `max_rows`, so that each chunk is
  // decompressed only once. Chunks of more rows than that are unpacked into a temporary file.
  std::vector<Slab> Cut(std::int64_t target_rows, std::int64_t max_rows) const;
  // Reads a slab into one array for each column. Any thread may call it.
  void Read(const Slab& slab, std::span<std::byte* const> out) const;

 private:
  struct File {
    std::filesystem::path path;
    Origin origin;  // The line of the list that names the file.
    std::int64_t rows = 0;
    std::int64_t first_row = 0;   // The number of rows in the files before it.
    std::int64_t chunk_rows = 1;  // The rows in a chunk of the widest column.
  };

  void Inspect(File& file);
  void ReadColumn(const hdf5::Dataset& dataset, std::size_t index, const Slab& slab, std::byte* out) const;

  Origin origin_;
  std::filesystem::path directory_ = std::filesystem::current_path();  // Saved, since a script may change it.
  std::vector<Column> columns_;
  std::vector<File> files_;
  std::unique_ptr<UnpackedRows> unpacked_ = std::make_unique<UnpackedRows>();
  std::int64_t rows_ = 0;
};

}  // namespace framework
