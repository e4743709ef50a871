// Databases that other programs have written, or are still writing.
#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "framework/io/database/writer.hpp"
#include "framework/io/files.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;

class OthersDatabase : public testing::Test {
  ScratchDir dir_;
};

// Returns a file of LMDB 1.0, with pages of 512 bytes, that holds a small record "a" and a large one "b".
std::string LmdbOfVersion1() {
  constexpr std::size_t kPage = 512;
  std::string file(5 * kPage, 'Q');
  std::fill_n(file.begin(), 3 * kPage, '\0');
  const auto put = [&](std::size_t offset, auto value) { std::memcpy(&file[offset], &value, sizeof(value)); };
  for (const std::size_t meta : {std::size_t{24}, kPage + 24}) {
    put(meta, 0xBEEFC0DEU);
    put(meta + 4, 3U);                  // The version.
    put(meta + 24, 512U);               // The page size.
    put(meta + 78, std::uint16_t{1});   // The depth.
    put(meta + 104, std::uint64_t{2});  // The number of records.
    put(meta + 112, std::uint64_t{2});  // The root.
    put(meta + 120, std::uint64_t{9});  // The last page, which is free and so not in the file.
  }
  const std::size_t leaf = 2 * kPage;
  put(leaf, std::uint64_t{2});
  put(leaf + 18, std::array<std::uint16_t, 5>{2, 4, 100, 200, 100});  // Flags, bounds and the two nodes' offsets.
  put(leaf + 224, std::array<std::uint16_t, 4>{3, 0, 0, 1});
  put(leaf + 232, std::array{'a', '\0', 'x', 'y', 'z'});
  put(leaf + 124, std::array<std::uint16_t, 4>{600, 0, 1, 1});
  put(leaf + 132, 'b');
  put(leaf + 134, std::uint64_t{3});
  return file;
}

auto IsRecord(const std::string& key, const std::string& value) {
  return testing::Optional(
      testing::AllOf(testing::Property(&Record::key, key), testing::Property(&Record::value, value)));
}

TEST_F(OthersDatabase, MayBeOfLmdb1AndEndBeforeItsFreePages) {
  WriteFile("db/data.mdb", LmdbOfVersion1());
  const auto database = Database::Open("db");
  EXPECT_THAT(database->Next(), IsRecord("a", "xyz"));
  EXPECT_THAT(database->Next(), IsRecord("b", std::string(600, 'Q')));
  EXPECT_FALSE(database->Next());

  WriteFile("db/data.mdb", LmdbOfVersion1().substr(0, 2048));
  EXPECT_THAT(ErrorOf([] { Database::Open("db"); }), Mentions({"db: ", "truncated"}));
}

TEST_F(OthersDatabase, KeepsTheTablesThatItsWriterHasNotFinished) {
  DatabaseWriter writer("finished", Backend::kLevelDb);
  writer.Put("key", "value");
  // The record is still in the journal, so opening this copy writes a table, whose number is among these.
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(".")) {
    if (entry.path().filename() != "CURRENT") continue;
    fs::copy(entry.path().parent_path(), "db");
    break;
  }
  for (int number = 1; number < 10; ++number) WriteFile(Text("db/00000", number, ".ldb"), "unfinished");
  EXPECT_THAT(Database::Open("db")->Next(), IsRecord("key", "value"));
  for (int number = 1; number < 10; ++number) EXPECT_EQ(ReadFile(Text("db/00000", number, ".ldb")), "unfinished");
}

}  // namespace
}  // namespace framework::test
