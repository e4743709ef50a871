// Blob, and the buffers under it.
#include "framework/blob.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>

#include "framework/core/buffer.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

TEST(Blob, CountsItsAxes) {
  const Blob blob({2, 3, 5});
  EXPECT_EQ(blob.count(), 30);
  EXPECT_EQ(blob.count(1), 15);
  EXPECT_EQ(blob.count(1, 1), 1);
  EXPECT_EQ(blob.shape(-1), 5);
  EXPECT_EQ(blob.width(), 1);
  EXPECT_THAT(ErrorOf([&] { blob.shape(-4); }), Mentions({"-4", "2 x 3 x 5"}));
}

TEST(Blob, TellsAScalarFromNothing) {
  EXPECT_EQ(Blob().count(), 0);
  EXPECT_EQ(Blob(Shape{}).count(), 1);
  EXPECT_TRUE(Blob({4, 0}).values().empty());
}

TEST(Blob, CountsPastTwoToThe31WithoutAllocating) {
  EXPECT_EQ(Blob({1 << 17, 1 << 17}).count(), std::int64_t{1} << 34);
}

TEST(Blob, RefusesImpossibleShapesAndKeepsItsOwn) {
  Blob blob({2});
  EXPECT_THAT(ErrorOf([&] { blob.Reshape({3, -7}); }), Mentions({"-7"}));
  EXPECT_THAT(ErrorOf([&] { blob.Reshape({kMaxCount, kMaxCount}); }), Mentions({"68719476736"}));
  EXPECT_THAT(ErrorOf([&] { blob.Reshape(Shape(kMaxAxes + 1, 1)); }), Mentions({"33"}));
  EXPECT_THAT(Values(blob), ShapedNear({2}, {0, 0}));
}

TEST(Blob, KeepsItsMemoryUntilItGrows) {
  Blob blob;
  SetValues(blob, Counting({2, 2}));
  const float* address = blob.cpu_data();
  blob.Reshape({3});
  EXPECT_THAT(Values(blob), Near({1, 2, 3}));
  blob.Reshape({4});
  EXPECT_EQ(blob.cpu_data(), address);
  blob.Reshape({5});
  EXPECT_THAT(Values(blob), Near({0, 0, 0, 0, 0}));
}

TEST(Blob, SharesDataAndDiffSeparately) {
  Blob owner({2});
  Blob sharer({1, 2});
  sharer.ShareData(owner);
  SetValues(owner, Counting({2}));
  SetGradients(owner, Counting({2}));
  EXPECT_THAT(Values(sharer), ShapedNear({1, 2}, {1, 2}));
  EXPECT_THAT(Gradients(sharer), Near({0, 0}));
}

TEST(Buffer, VersionChangesWithWritesOnly) {
  Blob blob({2});
  blob.mutable_cpu_data();
  const std::uint64_t version = blob.data_buffer()->version();
  blob.cpu_data();
  EXPECT_EQ(blob.data_buffer()->version(), version);
  blob.mutable_cpu_data();
  EXPECT_NE(blob.data_buffer()->version(), version);
}

TEST(Buffer, ViewOutlivesGrowthAndTheBlob) {
  auto blob = std::make_unique<Blob>();
  SetValues(*blob, Counting({2}));
  const std::shared_ptr<float> view = blob->data_buffer()->View();
  SetValues(*blob, Filled({1000}, 9));
  blob.reset();
  EXPECT_EQ(view.get()[1], 2);
}

TEST_ON_GPU(Buffer, ValuesSurviveEveryFormat) {
  const Tensor values = ExactIn(Precision::kBf16, Uniform({2, 3, 5, 7}, 0));
  Blob blob;
  SetValues(blob, values);
  for (const DataType type : {DataType::kFloat, DataType::kBFloat16, DataType::kFloat}) {
    for (const Layout layout : {Layout::kChannelsLast, Layout::kPlain}) {
      blob.data_buffer()->SetFormat(Device::kGpu, {type, layout});
      blob.data_buffer()->Modify(Device::kGpu);  // The host's copy is stale from here on.
      EXPECT_EQ(Values(blob), values);
    }
  }
}

}  // namespace
}  // namespace framework::test
