// LMDB's library trusts its file, and crashes on a damaged page. This checks each page before the library gets there.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "framework/io/files.hpp"

namespace framework {

// Errors say what is wrong, and leave naming the database to the caller. Any format but LMDB 0.9's passes unchecked.
class LmdbPages {
 public:
  explicit LmdbPages(const std::filesystem::path& data_file);  // Checks the file's header and length.

  // Checks the pages that a cursor visits on its way through so many records. No page is checked twice.
  void CheckFirst(std::int64_t records);

 private:
  struct Place {
    std::uint64_t page;
    int levels_below;
  };

  std::string Read(std::uint64_t offset, std::uint64_t size) const;
  void Check(Place place);

  InputFile file_;
  std::uint64_t page_size_ = 0;
  std::uint64_t pages_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t records_checked_ = 0;
  std::vector<Place> to_check_;  // The next is the last.
};

}  // namespace framework
