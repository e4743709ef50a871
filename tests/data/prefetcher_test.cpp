#include "framework/data/prefetcher.hpp"

#include <set>

#include "tests/support/errors.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

// Every value of an item is the item's position. Batches alternate between items of one value and items of two.
class Counter final : public ItemSource {
 public:
  explicit Counter(int threads) : threads_(threads) {}

  std::int64_t num_items() const override { return 1000; }
  std::vector<Shape> item_shapes() const override { return {{}, {1}}; }
  int useful_threads(std::int64_t /*batch_size*/) const override { return threads_; }

  RawBatch Read(std::int64_t first, std::int64_t count) override {
    reads.push_back(first);
    if (first == unreadable) throw Error("unreadable");
    const std::int64_t width = 1 + first / count % 2;
    return {{{}, {width}}, [=, this](std::int64_t index, std::span<float* const> tops) {
              if (undecodable.contains(first + index)) throw Error(Text("item ", first + index));
              *tops[0] = static_cast<float>(first + index);
              std::fill_n(tops[1], width, *tops[0]);
            }};
  }

  std::vector<std::int64_t> reads;
  std::int64_t unreadable = -1;
  std::set<std::int64_t> undecodable;

 private:
  int threads_;
};

constexpr std::int64_t kBatch = 37;

// Returns the first top, having checked that the second agrees.
Tensor Next(Prefetcher& prefetcher) {
  Blob positions({kBatch});
  Blob wide;
  prefetcher.Next([&](Batch& batch) {
    wide.Reshape({kBatch, batch.item_shapes()[1][0]});
    batch.CopyTo({&positions, &wide});
  });
  EXPECT_EQ(wide.values().back(), positions.values().back());
  return Values(positions);
}

class Prefetching : public testing::TestWithParam<int> {};

TEST_P(Prefetching, ServesAndReadsInOrder) {
  Counter source(GetParam());
  {
    Prefetcher prefetcher(source, kBatch, 5, Device::kCpu);
    for (int batch = 5; batch < 205; ++batch) ASSERT_EQ(Next(prefetcher), Counting({kBatch}, batch * kBatch));
  }
  EXPECT_LE(source.reads.size(), 200 + 16);
  for (std::size_t i = 0; i < source.reads.size(); ++i) ASSERT_EQ(source.reads[i], (5 + i) * kBatch);
}

TEST_P(Prefetching, AnErrorBelongsToItsBatch) {
  Counter source(GetParam());
  source.unreadable = kBatch;
  source.undecodable = {3 * kBatch + 2, 3 * kBatch + 30};
  Prefetcher prefetcher(source, kBatch, 0, Device::kCpu);
  EXPECT_EQ(Next(prefetcher), Counting({kBatch}, 0));
  EXPECT_EQ(ErrorOf([&] { Next(prefetcher); }), "unreadable");
  EXPECT_EQ(Next(prefetcher), Counting({kBatch}, 2 * kBatch));
  EXPECT_EQ(ErrorOf([&] { Next(prefetcher); }), "item 113");
  for (int batch = 4; batch < 40; ++batch) ASSERT_EQ(Next(prefetcher), Counting({kBatch}, batch * kBatch));
}

TEST_P(Prefetching, StopsAtAnyMoment) {
  Counter source(GetParam());
  for (int trial = 0; trial < 100; ++trial) {
    Prefetcher prefetcher(source, kBatch, trial, Device::kCpu);
    for (int i = 0; i < trial % 3; ++i) ASSERT_EQ(Next(prefetcher), Counting({kBatch}, (trial + i) * kBatch));
  }
}

INSTANTIATE_TEST_SUITE_P(Threads, Prefetching, testing::Values(1, 2, 7));

}  // namespace
}  // namespace framework::test
