#include "framework/net/plan/arena.hpp"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/kit/random.hpp"
#include "framework/net/internals.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

constexpr std::int64_t kUnit = 64;  // One aligned block holds this many floats.

TEST(Arena, SplitsAndJoinsPlaces) {
  const auto large = Buffer::Create({4 * kUnit});
  const auto first = Buffer::Create({kUnit});
  const auto second = Buffer::Create({3 * kUnit});
  const auto last = Buffer::Create({5 * kUnit});
  const Arena arena({{large.get(), 0, 1}, {first.get(), 2, 3}, {second.get(), 2, 4}, {last.get(), 5, 5}});
  EXPECT_EQ(arena.bytes(), 5 * kUnit * sizeof(float));
}

TEST(Arena, KeepsBuffersThatAreAliveTogetherApart) {
  RandomStream random(1, 0);
  std::vector<std::shared_ptr<Buffer>> buffers;
  std::vector<Arena::LiveRange> ranges;
  for (int i = 0; i < 200; ++i) {
    const auto first = static_cast<int>(random.Below(100));
    buffers.push_back(Buffer::Create({random.Below(1000)}));
    ranges.push_back({buffers.back().get(), first, first + static_cast<int>(random.Below(10))});
  }
  Arena arena(ranges);
  EXPECT_FALSE(arena.Refit());
  buffers[7]->Resize({5000});
  EXPECT_TRUE(arena.Refit());
  for (const Arena::LiveRange& a : ranges) {
    const auto* start = static_cast<const float*>(a.buffer->Reserve(Device::kCpu));
    for (const Arena::LiveRange& b : ranges) {
      if (&a == &b || a.last < b.first || b.last < a.first) continue;
      const auto* other = static_cast<const float*>(b.buffer->Reserve(Device::kCpu));
      ASSERT_TRUE(start + a.buffer->count() <= other || other + b.buffer->count() <= start);
    }
  }
}

TEST_ON_DEVICES(Arena, GrowsWithTheBatchBeforeThePassAndNeverShrinks) {
  const auto net = MakeNet(InputLayer("x", {1, kUnit}) + FormatLayer("x", "a") + FormatLayer("a", "b") +
                               FormatLayer("b", "c") + FormatLayer("c", "y"),
                           {.plan = Planned()});
  const auto bytes_at = [&](std::int64_t batch) {
    SetValues(net->blob("x"), Uniform({batch, kUnit}, 1));
    net->Forward();
    EXPECT_TRUE(Agree(Values(net->blob("y")), Values(net->blob("x")), 0));
    return ExecutorOf(*net).PlanFor(CurrentDevice()).arena.bytes() / sizeof(float);
  };
  EXPECT_EQ(bytes_at(1), 2 * kUnit);
  EXPECT_EQ(bytes_at(3), 6 * kUnit);
  EXPECT_EQ(bytes_at(2), 6 * kUnit);
}

}  // namespace
}  // namespace framework::test
