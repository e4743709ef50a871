// Tile, Crop, BatchReindex, Filter and ArgMax.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kReindex[] = "type: 'BatchReindex'";
constexpr char kFilter[] = "type: 'Filter'";

std::string Tile(const char* fields) { return Text("type: 'Tile' tile_param { ", fields, " }"); }
std::string Crop(const char* fields) { return Text("type: 'Crop' crop_param { ", fields, " }"); }
std::string ArgMax(const char* fields) { return Text("type: 'ArgMax' argmax_param { ", fields, " }"); }

TEST_ON_DEVICES(Tile, RepeatsTheWholeBlock) {
  EXPECT_THAT(Forward(Tile("tiles: 2"), {.bottoms = {Counting({2, 2})}}), ShapedNear({2, 4}, {1, 2, 1, 2, 3, 4, 3, 4}));
}

TEST_ON_DEVICES(Tile, AllPathsAgree) {
  CheckLayer(Tile("tiles: 3"), {.shape = {2, 3, 2, 5}});
  CheckLayer(Tile("tiles: 2 axis: 0"), {.shape = {2, 8, 3, 2}});
  CheckLayer(Tile("tiles: 2 axis: -2"), {.shape = {2, 8, 3, 2}});
}

TEST(Tile, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Tile("")), Mentions({"(Tile)", "tiles is missing"}));
  EXPECT_THAT(SetUpError(Tile("tiles: -3")), Mentions({"tiles is -3"}));
}

TEST_ON_DEVICES(Crop, StartsAtItsOffsets) {
  const Given given = {.bottoms = {Counting({1, 1, 3, 3}), Filled({5, 5, 2, 2}, 0)}};
  EXPECT_THAT(Forward(Crop(""), given), ShapedNear({1, 1, 2, 2}, {1, 2, 4, 5}));
  EXPECT_THAT(Forward(Crop("offset: 1"), given), Near({5, 6, 8, 9}));
  EXPECT_THAT(Backward(Crop("offset: [1, 0]"), given, {1, 2, 3, 4}), Near({0, 0, 0, 1, 2, 0, 3, 4, 0}));
}

TEST_ON_DEVICES(Crop, AllPathsAgree) {
  CheckLayer(Crop("offset: [2, 1]"), {.bottoms = {{{2, 8, 5, 4}}, {{1, 3, 2, 3}}}});
  CheckLayer(Crop("axis: 1 offset: [1, 0, 0]"), {.bottoms = {{{2, 5, 3, 4}}, {{1, 3, 3, 2}}}});
  CheckLayer(Crop("axis: 0"), {.bottoms = {{{3, 2, 3}}, {{2, 2, 3}}}});
}

TEST(Crop, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Crop("offset: 3"), {{1, 1, 6, 9}, {1, 1, 4, 4}}),
              Mentions({"(Crop)", "axis 2", "1 x 1 x 6 x 9", "offset of 3"}));
  EXPECT_THAT(SetUpError(Crop("offset: [0, 0, 0]"), {{1, 1, 6, 9}, {1, 1, 4, 4}}), Mentions({"3 times", "is 2"}));
  EXPECT_THAT(SetUpError(Crop(""), {{1, 1, 6, 9}, {4, 4}}), Mentions({"as many axes"}));
}

TEST_ON_DEVICES(BatchReindex, RepeatsItemsAndSumsTheirGradients) {
  const Given given = {.bottoms = {Counting({3, 1}), {{3}, {2, 0, 2}}}};
  EXPECT_THAT(Forward(kReindex, given), Near({3, 1, 3}));
  EXPECT_THAT(Backward(kReindex, given, {1, 10, 100}), Near({10, 0, 101}));
}

TEST_ON_DEVICES(BatchReindex, AllPathsAgree) {
  CheckLayer(kReindex, {.bottoms = {{{3, 8, 2, 2}}, {.shape = {5}, .classes = 3}}});
}

TEST_ON_DEVICES(BatchReindex, ExplainsMistakes) {
  EXPECT_THAT(ErrorOf([] { Forward(kReindex, {.bottoms = {Counting({3, 1}), {{2}, {1, 7}}}}); }),
              Mentions({"(BatchReindex)", "index 7 is outside 0..2"}));
  EXPECT_THAT(SetUpError(kReindex, {{3, 2}, {2, 2}}), Mentions({"x1", "one axis"}));
}

TEST_ON_DEVICES(Filter, KeepsTheSelectedItems) {
  const Given given = {.bottoms = {Counting({3, 2}), {{3, 1}, {-0.5, 0, 2}}}};
  EXPECT_THAT(Forward(kFilter, given), ShapedNear({2, 2}, {1, 2, 5, 6}));
  EXPECT_THAT(Backward(kFilter, given, {1, 2, 3, 4}), Near({1, 2, 0, 0, 3, 4}));
}

// The loss weight also has to keep applying when its top grows. In Caffe it does not.
TEST_ON_DEVICES(Filter, LetsLaterLayersFollowFromNoItemsToAll) {
  const auto net = MakeNet(
      "force_backward: true\n" + InputLayer("x", {3, 2, 1}) + InputLayer("keep", {3}) +
          LayerText(kFilter, {"x", "keep"}, {"kept"}) + LayerText("name: 'flat' type: 'Flatten'", {"kept"}, {"flat"}) +
          LayerText("name: 'sum' type: 'Reduction' reduction_param { axis: 1 } loss_weight: 2", {"flat"}, {"sum"}),
      {.plan = Planned()});
  SetValues(net->blob("x"), Counting({3, 2, 1}));
  const auto run = [&](const std::vector<float>& keep) {
    SetValues(net->blob("keep"), {{3}, keep});
    const float loss = net->Forward();
    net->Backward();
    return loss;
  };
  EXPECT_EQ(run({0, 0, 0}), 0);
  EXPECT_THAT(Gradients(net->blob("x")), Near({0, 0, 0, 0, 0, 0}));
  for (int pass = 0; pass < 4; ++pass) EXPECT_EQ(run({0, 1, 0}), 14);
  EXPECT_EQ(run({1, 0, 0}), 6);
  EXPECT_THAT(Gradients(net->blob("x")), Near({2, 2, 0, 0, 0, 0}));
  EXPECT_EQ(run({1, 1, 1}), 42);
}

TEST_ON_DEVICES(Filter, KeepsItsLossWeightWhenOnlyTheBottomGrows) {
  const auto net = LayerNet(Text(kFilter, " loss_weight: 2"), {.bottoms = {Counting({1}), Filled({1}, 1)}});
  net->Forward();
  SetValues(net->blob("x0"), Counting({3}));
  SetValues(net->blob("x1"), {{3}, {0, 0, 1}});
  EXPECT_EQ(net->Forward(), 6);
  net->Backward();
  EXPECT_THAT(Gradients(net->blob("x0")), Near({0, 0, 2}));
}

TEST_ON_DEVICES(Filter, CanHandAnEmptyBatchToOtherLayers) {
  for (const char* layer :
       {"'Convolution' convolution_param { num_output: 2 kernel_size: 1 }",
        "'Im2col' convolution_param { kernel_size: 1 }", "'InnerProduct' inner_product_param { num_output: 2 }",
        "'Pooling' pooling_param { kernel_size: 2 }", "'SPP' spp_param { pyramid_height: 2 }",
        "'Tile' tile_param { tiles: 2 }", "'LRN'", "'MVN'", "'PReLU'", "'Scale'", "'Bias'", "'TanH'", "'Softmax'",
        "'Dropout'", "'Slice'", "'ArgMax'"}) {
    const auto net = MakeNet("force_backward: true\n" + InputLayer("x", {1, 8, 2, 2}) + InputLayer("keep", {1}) +
                             LayerText(kFilter, {"x", "keep"}, {"kept"}) +
                             LayerText(Text("name: 'next' type: ", layer), {"kept"}, {"y"}));
    SetGradients(net->blob("x"), Filled({1, 8, 2, 2}, 1));
    net->Forward();
    net->Backward();
    EXPECT_EQ(net->blob("y").count(), 0) << layer;
    EXPECT_THAT(Gradients(net->blob("x")).values, testing::Each(0)) << layer;
  }
}

TEST_ON_DEVICES(Filter, AllPathsAgree) {
  CheckLayer(kFilter, {.bottoms = {{{6, 8, 2, 2}}, {{6, 3}}, {.shape = {6}, .classes = 2}}, .tops = 2});
}

TEST(Filter, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(kFilter, {{3, 2}, {3, 2}}), Mentions({"(Filter)", "x1", "one value for each item"}));
  EXPECT_THAT(SetUpError(kFilter, {{4, 2}, {3}}), Mentions({"4 x 2", "as many items"}));
  EXPECT_THAT(SetUpError(kFilter, {{3}, {3}}, 2), Mentions({"2 bottoms and 2 tops"}));
}

TEST_ON_DEVICES(ArgMax, RanksWithLaterIndicesWinningTies) {
  const Given given = {.bottoms = {{{1, 2, 2}, {5, 9, 5, 1}}}};
  EXPECT_THAT(Forward(ArgMax("top_k: 3"), given), ShapedNear({1, 1, 3}, {1, 2, 0}));
  EXPECT_THAT(Forward(ArgMax("top_k: 2 out_max_val: true"), given), ShapedNear({1, 2, 2}, {1, 2, 9, 5}));
  EXPECT_THAT(Forward(ArgMax("axis: 1"), given), ShapedNear({1, 1, 2}, {1, 0}));
  EXPECT_THAT(Forward(ArgMax("axis: -1 out_max_val: true"), given), ShapedNear({1, 2, 1}, {9, 5}));
}

TEST_ON_DEVICES(ArgMax, RanksInfinitiesAndNan) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_THAT(Forward(ArgMax("top_k: 8"), {-kInfinity, kInfinity, 0, kNan, -kInfinity, 1, 1, 2}),
              Near({3, 1, 7, 6, 5, 2, 4, 0}));
}

TEST_ON_DEVICES(ArgMax, AllPathsAgree) {
  CheckLayer(ArgMax("top_k: 5 out_max_val: true"),
             {.bottoms = {{.shape = {3, 100}, .classes = 40}}, .has_gradient = false});
  CheckLayer(ArgMax("top_k: 2 axis: 1"), {.shape = {2, 8, 3, 5}, .has_gradient = false});
}

TEST(ArgMax, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(ArgMax("top_k: 4 axis: 1")), Mentions({"(ArgMax)", "top_k is 4", "1 to 3"}));
  EXPECT_THAT(SetUpError(ArgMax("top_k: 0")), Mentions({"top_k is 0"}));
}

}  // namespace
}  // namespace framework::test
