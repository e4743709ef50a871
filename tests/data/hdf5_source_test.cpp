#include "framework/data/hdf5_source.hpp"

#include <malloc.h>

#include <array>
#include <map>

#include "framework/io/hdf5.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"

namespace framework::test {
namespace {

using Options = Hdf5Source::Options;

// A row takes 16 bytes, so these options give slabs of 5 rows and windows of about 40 rows.
constexpr Options kInOrder = {.slab_bytes = 80, .window_bytes = 640, .resident_bytes = 0};
constexpr Options kShuffled = {.shuffle_seed = 1, .slab_bytes = 80, .window_bytes = 640, .resident_bytes = 0};

// Row i of the whole list has id = i and pair = (2i, 2i + 1).
void WriteList(const std::vector<int>& sizes) {
  std::string list;
  int first = 0;
  for (const int rows : sizes) {
    WriteHdf5(Text(first, ".h5"), {{"id", Counting({rows}, first)}, {"pair", Counting({rows, 2}, 2 * first)}});
    list += Text(first, ".h5\n");
    first += rows;
  }
  WriteFile("list.txt", list);
}

Hdf5Source Open(const Options& options) { return {Hdf5Table("list.txt", {"id", "pair"}), options}; }

std::vector<float> Ids(Hdf5Source& source, std::int64_t first, std::int64_t count) {
  const RawBatch batch = source.Read(first, count);
  std::vector<float> ids(count);
  for (std::int64_t i = 0; i < count; ++i) {
    std::array<float, 2> pair{};
    batch.decode(i, std::array{&ids[i], pair.data()});
    EXPECT_EQ(pair[1], 2 * ids[i] + 1);
  }
  return ids;
}

std::string TableError(const Tensors& second) {
  WriteList({3});
  WriteHdf5("b.h5", second);
  WriteFile("list.txt", "0.h5\n\nb.h5");
  return ErrorOf([] { Open({}); });
}

class Hdf5Rows : public testing::Test {
  ScratchDir dir_;
};

TEST_F(Hdf5Rows, ComeInOrderAndWrapAround) {
  WriteList({103, 1, 46});
  for (const Options& options : {kInOrder, Options{}}) {
    Hdf5Source source = Open(options);
    EXPECT_EQ(source.num_items(), 150);
    const std::vector<float> ids = Ids(source, 0, 400);
    for (int i = 0; i < 400; ++i) ASSERT_EQ(ids[i], i % 150);
  }
}

TEST_F(Hdf5Rows, EachShuffledEpochHasEveryRowOnce) {
  WriteList({103, 1, 46});
  Hdf5Source source = Open(kShuffled);
  std::vector<float> previous = Counting({150}, 0).values;
  int early_from_last_file = 0;
  for (int epoch = 0; epoch < 20; ++epoch) {
    const std::vector<float> ids = Ids(source, 150 * epoch, 150);
    EXPECT_TRUE(std::ranges::is_permutation(ids, previous));
    EXPECT_NE(ids, previous);
    early_from_last_file += std::count_if(ids.begin(), ids.begin() + 30, [](float id) { return id >= 104; });
    previous = ids;
  }
  EXPECT_NEAR(early_from_last_file, 20 * 30 * 46 / 150.0, 100);
}

TEST_F(Hdf5Rows, FollowFromTheSeedAndThePosition) {
  WriteList({103, 47});
  for (Options options : {kShuffled, Options{.shuffle_seed = 1}}) {
    Hdf5Source straight = Open(options);
    const std::vector<float> all = Ids(straight, 0, 600);
    Hdf5Source jumping = Open(options);
    for (const int first : {433, 7, 140, 141, 590, 0}) {
      EXPECT_EQ(Ids(jumping, first, 10), std::vector(all.begin() + first, all.begin() + first + 10));
    }
    options.shuffle_seed = 2;
    Hdf5Source other = Open(options);
    EXPECT_NE(Ids(other, 0, 600), all);
  }
}

TEST_F(Hdf5Rows, ASmallFileIsReadOnceAndShuffledUniformly) {
  WriteList({3});
  Hdf5Source source = Open({.shuffle_seed = 1});
  Ids(source, 0, 1);
  std::filesystem::remove("0.h5");
  std::map<std::vector<float>, int> orders;
  for (int epoch = 0; epoch < 6000; ++epoch) ++orders[Ids(source, 3 * epoch, 3)];
  EXPECT_EQ(orders.size(), 6);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 1000, 120);
}

TEST_F(Hdf5Rows, MemoryStaysFarBelowTheFilesSize) {
  constexpr std::int64_t kRows = 1'000'000;  // These rows take 12 MB.
  WriteList({kRows});
  const auto allocated = [] { return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const std::int64_t before = allocated();
  Hdf5Source source = Open({.shuffle_seed = 1, .slab_bytes = 1 << 16, .window_bytes = 1 << 19, .resident_bytes = 0});
  for (std::int64_t first = 0; first < kRows; first += 10'000) {
    Ids(source, first, 10);
    ASSERT_LT(allocated() - before, 4 << 20);
  }
}

TEST_F(Hdf5Rows, BytesMixWithOtherTypes) {
  WriteList({2});
  hdf5::FileWriter out("bytes.h5");
  out.Add<std::uint8_t>("id", {1}, std::vector<std::uint8_t>{127});
  out.Add<std::uint8_t>("pair", {1, 2}, std::vector<std::uint8_t>{254, 255});
  out.Commit();
  WriteFile("list.txt", "bytes.h5");
  Hdf5Source bytes = Open({});
  EXPECT_THAT(Ids(bytes, 0, 1), testing::ElementsAre(127));
  WriteFile("list.txt", "bytes.h5 0.h5");
  Hdf5Source mixed = Open({});
  EXPECT_THAT(Ids(mixed, 0, 3), testing::ElementsAre(127, 0, 1));
}

TEST_F(Hdf5Rows, OnlyTheRowsOfABadFileFail) {
  WriteList({4, 4, 4});
  Hdf5Source source = Open({});
  WriteHdf5("4.h5", {{"id", Counting({4})}, {"pair", Counting({4, 9})}});
  EXPECT_EQ(Ids(source, 0, 4), Counting({4}, 0).values);
  EXPECT_THAT(ErrorOf([&] { Ids(source, 4, 4); }), Mentions({"list.txt:2: 4.h5: dataset \"pair\" has changed"}));
  EXPECT_EQ(Ids(source, 8, 4), Counting({4}, 8).values);
}

TEST_F(Hdf5Rows, MistakesInAFileNameItsLine) {
  EXPECT_THAT(TableError({{"id", Counting({2})}, {"pair", Counting({3, 2})}}),
              Mentions({"list.txt:3: b.h5: dataset \"pair\" has 3 rows, but \"id\" has 2"}));
  EXPECT_THAT(TableError({{"id", Counting({2})}, {"pair", Counting({2, 5})}}),
              Mentions({"list.txt:3: b.h5", "shape 5, but 2 in 0.h5"}));
  EXPECT_THAT(TableError({{"id", Counting({2})}, {"other", Counting({2})}}),
              Mentions({"b.h5: has no dataset \"pair\", only \"id\", \"other\""}));
  EXPECT_THAT(TableError({{"id", Counting({0})}}), Mentions({"b.h5: dataset \"id\" is empty"}));
  EXPECT_THAT(TableError({{"id", Counting({})}}), Mentions({"b.h5: dataset \"id\" is a single value"}));
}

TEST_F(Hdf5Rows, MistakesInTheListAreExplained) {
  WriteList({1});
  EXPECT_THAT(ErrorOf([] { Hdf5Table("0.h5", {"id"}).rows(); }), Mentions({"0.h5: is an HDF5 file, not a list"}));
  WriteFile("list.txt", " \r\n");
  EXPECT_THAT(ErrorOf([] { Open({}); }), Mentions({"list.txt: is empty"}));
  WriteFile("list.txt", "0.h5\nlong gone.h5");
  EXPECT_THAT(ErrorOf([] { Open({}); }), Mentions({"list.txt:2: long gone.h5: no such file"}));
}

}  // namespace
}  // namespace framework::test
