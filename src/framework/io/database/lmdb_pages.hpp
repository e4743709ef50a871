// LMDB trusts its file, and crashes on a damaged page. This class checks each page before LMDB reads it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "framework/io/files.hpp"

namespace framework {

// An error says what is wrong, and the caller adds the database's name. Only the format of LMDB 0.9 is checked.
class LmdbPages {
 public:
  explicit LmdbPages(const std::filesystem::path& data_file);  // Checks the file's header and length.

  // Checks the pages that a cursor visits to read the first `records` records. No page is checked twice.
  void CheckFirst(std::int64_t records);

 private:
  struct PageInTree {
    std::uint64_t page;
    int levels_below;
  };

  std::string Read(std::uint64_t offset, std::uint64_t size) const;
  void Check(PageInTree place);

  InputFile file_;
  std::uint64_t page_size_ = 0;
  std::uint64_t pages_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t records_checked_ = 0;
  std::vector<PageInTree> to_check_;  // A stack, whose last page is checked next.
};

}  // namespace framework
