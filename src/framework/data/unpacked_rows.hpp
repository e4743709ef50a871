// A temporary file that holds the rows of chunked HDF5 datasets, so that each chunk is decompressed only once, however
// its rows are scattered over an epoch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>

namespace framework {

class UnpackedRows {
 public:
  // A range of bytes in the file. The caller lays the file out, and the parts that it never uses take no space.
  struct Range {
    std::int64_t offset = 0;
    std::int64_t size = 0;
  };

  UnpackedRows() = default;
  UnpackedRows(const UnpackedRows&) = delete;
  UnpackedRows& operator=(const UnpackedRows&) = delete;
  ~UnpackedRows();

  // Copies `part`, which lies within `band`, to `out`. The first time that a band is needed, `unpack` has to fill all
  // of it. Returns false if the temporary folder has no room for the band. Any thread may call it.
  bool Copy(Range band, const std::function<void(std::byte*)>& unpack, Range part, std::byte* out);

 private:
  bool Allocate(Range band);

  std::mutex mutex_;
  int descriptor_ = -1;
  bool is_full_ = false;
  std::set<std::int64_t> unpacked_;  // The offsets of the bands that are in the file.
};

}  // namespace framework
