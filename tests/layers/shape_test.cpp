// Eltwise, Reduction, Concat, Slice, Split, Reshape, Flatten and Silence.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kConcat[] = R"(type: "Concat")";
constexpr char kSplit[] = R"(type: "Split")";

std::string Eltwise(const char* fields) { return Text("type: 'Eltwise' eltwise_param { ", fields, " }"); }
std::string Reduction(const char* fields) { return Text("type: 'Reduction' reduction_param { ", fields, " }"); }
std::string Slice(const char* fields) { return Text("type: 'Slice' slice_param { ", fields, " }"); }
std::string Reshape(const char* fields) { return Text("type: 'Reshape' reshape_param { ", fields, " }"); }
std::string Flatten(const char* fields) { return Text("type: 'Flatten' flatten_param { ", fields, " }"); }

Shape TopShape(const std::string& layer, const Shape& bottom) {
  return Forward(layer, {.bottoms = {Counting(bottom)}}).shape;
}

Given Pair() { return {.bottoms = {{{3}, {1, 0, -3}}, {{3}, {4, 5, -6}}}}; }

TEST_ON_DEVICES(Eltwise, SumsMultipliesAndTakesTheMaximum) {
  EXPECT_THAT(Forward(Eltwise(""), Pair()), Near({5, 5, -9}));
  EXPECT_THAT(Forward(Eltwise("coeff: 2 coeff: -1"), Pair()), Near({-2, -5, 0}));
  EXPECT_THAT(Forward(Eltwise("operation: PROD"), Pair()), Near({4, 0, 18}));
  EXPECT_THAT(Forward(Eltwise("operation: MAX"), Pair()), Near({4, 5, -3}));
}

TEST_ON_DEVICES(Eltwise, ProductHasAGradientAtZero) {
  EXPECT_THAT(Backward(Eltwise("operation: PROD"), Pair(), {1, 1, 1}), Near({4, 5, -6}));
}

TEST_ON_DEVICES(Eltwise, AllPathsAgree) {
  const Bottom odd = {{2, 3, 5, 7}};
  const Bottom wide = {{1, 264, 2, 3}};
  const Bottom small = {{2, 8, 3, 2}};
  CheckLayer(Eltwise(""), {.bottoms = {wide, wide}});
  CheckLayer(Eltwise("coeff: 0.5 coeff: -2 coeff: 1"), {.bottoms = {odd, odd, odd}});
  CheckLayer(Eltwise("operation: PROD"), {.bottoms = {odd, odd, odd}});
  CheckLayer(Eltwise("operation: PROD stable_prod_grad: false"), {.bottoms = {small, small}, .kink = 0});
  CheckLayer(Eltwise("operation: MAX"), {.bottoms = {small, small, small}, .distinct = true});
  CheckLayer(Eltwise(""), {.bottoms = std::vector<Bottom>(11, small)});
}

TEST(Eltwise, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Eltwise(""), {{2, 10}, {2, 14}}), Mentions({"(Eltwise)", "x0", "2 x 10", "x1", "2 x 14"}));
  EXPECT_THAT(SetUpError(Eltwise("coeff: 1"), {{2}, {2}}), Mentions({"coeff"}));
  EXPECT_THAT(SetUpError(Eltwise("operation: PROD coeff: 1 coeff: 2"), {{2}, {2}}), Mentions({"coeff"}));
  EXPECT_THAT(SetUpError(Eltwise(""), {{2}}), Mentions({"bottom", "2"}));
}

TEST_ON_DEVICES(Reduction, ReducesItsAxisAndAllAfterIt) {
  const Given given = {.bottoms = {{{2, 1, 2}, {1, -2, 3, 4}}}};
  EXPECT_THAT(Forward(Reduction(""), given), ShapedNear({}, {6}));
  EXPECT_THAT(Forward(Reduction("operation: ASUM axis: 1"), given), ShapedNear({2}, {3, 7}));
  EXPECT_THAT(Forward(Reduction("operation: SUMSQ axis: -1"), given), ShapedNear({2, 1}, {5, 25}));
  EXPECT_THAT(Forward(Reduction("operation: MEAN coeff: 4"), given), ShapedNear({}, {6}));
  EXPECT_THAT(Forward(Reduction("operation: MEAN"), {.bottoms = {Filled({0, 3}, 0)}}), ShapedNear({}, {0}));
}

TEST_ON_DEVICES(Reduction, AllPathsAgree) {
  CheckLayer(Reduction("coeff: -2"), {.shape = {2, 3, 5}});
  CheckLayer(Reduction("operation: MEAN axis: 1"), {.shape = {2, 8, 3, 2}});
  CheckLayer(Reduction("operation: ASUM axis: 2"), {.shape = {2, 3, 5, 7}, .kink = 0});
  CheckLayer(Reduction("operation: SUMSQ axis: 2"), {.shape = {2, 8, 1}});
}

TEST_ON_DEVICES(Concat, JoinsAlongItsAxis) {
  EXPECT_THAT(Forward(kConcat, {.bottoms = {Counting({2, 1}), Counting({2, 2}, 5)}}),
              ShapedNear({2, 3}, {1, 5, 6, 2, 7, 8}));
  EXPECT_THAT(
      Forward(R"(type: "Concat" concat_param { concat_dim: 0 })", {.bottoms = {Counting({1, 2}), Counting({2, 2}, 5)}}),
      ShapedNear({3, 2}, {1, 2, 5, 6, 7, 8}));
}

TEST_ON_DEVICES(Concat, AllPathsAgree) {
  CheckLayer(kConcat, {.bottoms = {{{2, 3, 2, 5}}, {{2, 1, 2, 5}}, {{2, 8, 2, 5}}}});
  CheckLayer(kConcat, {.bottoms = {{{2, 264, 2, 3}}, {{2, 8, 2, 3}}}});
  CheckLayer(kConcat, {.shape = {2, 3, 2, 5}});
  CheckLayer(R"(type: "Concat" concat_param { axis: 0 })", {.bottoms = {{{1, 8, 3, 2}}, {{2, 8, 3, 2}}}});
  CheckLayer(R"(type: "Concat" concat_param { axis: -2 })", {.bottoms = {{{2, 3, 1, 5}}, {{2, 3, 4, 5}}}});
}

TEST(Concat, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(kConcat, {{2, 3, 10}, {2, 3, 14}}), Mentions({"(Concat)", "2 x 3 x 10", "2 x 3 x 14"}));
  EXPECT_THAT(SetUpError(R"(type: "Concat" concat_param { axis: 6 })", {{2, 3}, {2, 3}}), Mentions({"axis", "6"}));
}

TEST_ON_DEVICES(Slice, CutsAtItsPointsOrEvenly) {
  EXPECT_THAT(Forward(Slice("slice_point: 1"), {.bottoms = {Counting({2, 3})}, .tops = 2}), ShapedNear({2, 1}, {1, 4}));
  EXPECT_THAT(Forward(Slice("slice_dim: 0"), {.bottoms = {Counting({2, 3})}, .tops = 2}),
              ShapedNear({1, 3}, {1, 2, 3}));
}

TEST_ON_DEVICES(Slice, ServesThousandsOfTops) {
  constexpr int kTops = 1788;
  const auto net = LayerNet(Slice(""), {.bottoms = {Counting({2, kTops}, 0)}, .tops = kTops});
  net->Forward();
  for (int i = 0; i < kTops; ++i) {
    Blob& top = net->blob(Text('y', i));
    ASSERT_THAT(Values(top), ShapedNear({2, 1}, {static_cast<float>(i), static_cast<float>(kTops + i)}));
    SetGradients(top, Values(top));
  }
  net->Backward();
  EXPECT_EQ(Gradients(net->blob("x0")), Counting({2, kTops}, 0));
}

TEST_ON_DEVICES(Slice, AllPathsAgree) {
  CheckLayer(Slice("slice_point: [1, 4]"), {.shape = {2, 5, 2, 3}, .tops = 3});
  CheckLayer(Slice("slice_point: 8"), {.shape = {2, 24, 2, 3}, .tops = 2});
  CheckLayer(Slice("axis: 0"), {.shape = {2, 8, 3, 2}, .tops = 2});
  CheckLayer(Slice("axis: -1 slice_point: 1"), {.shape = {2, 8, 3, 4}, .tops = 2});
  CheckLayer(Slice(""), {.shape = {2, 3, 2, 2}});
}

TEST(Slice, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Slice(""), {{2, 7}}, 2), Mentions({"(Slice)", "2 x 7", "2 equal parts"}));
  EXPECT_THAT(SetUpError(Slice("slice_point: 1"), {{2, 7}}, 3), Mentions({"1 time for 3 tops"}));
  EXPECT_THAT(SetUpError(Slice("slice_point: [3, 2]"), {{2, 7}}, 3), Mentions({"slice_point is 2", "more than 3"}));
  EXPECT_THAT(SetUpError(Slice("slice_point: 9"), {{2, 7}}, 2), Mentions({"slice_point is 9", "only 7"}));
  EXPECT_THAT(SetUpError(Slice("axis: 0 slice_dim: 0"), {{2, 7}}, 2), Mentions({"slice_dim", "beside axis"}));
}

TEST_ON_DEVICES(Split, CopiesValuesAndSumsGradients) {
  const auto net = LayerNet(kSplit, {.bottoms = {Counting({2})}, .tops = 2});
  net->Forward();
  EXPECT_THAT(Values(net->blob("y0")), Near({1, 2}));
  EXPECT_THAT(Values(net->blob("y1")), Near({1, 2}));
  SetGradients(net->blob("y0"), Counting({2}, 10));
  SetGradients(net->blob("y1"), Counting({2}, 100));
  net->Backward();
  EXPECT_THAT(Gradients(net->blob("x0")), Near({110, 112}));
}

TEST_ON_DEVICES(Split, AllPathsAgree) {
  CheckLayer(kSplit, {.shape = {2, 3, 5, 7}, .tops = 3});
  CheckLayer(kSplit, {.shape = {1, 264, 2, 3}, .tops = 2});
  CheckLayer(kSplit, {.shape = {2, 8, 3, 2}, .tops = 11});
  CheckLayer(kSplit, {.shape = {2, 8, 3, 2}, .tops = 1});
}

TEST(Reshape, CopiesInfersAndInsertsSizes) {
  EXPECT_EQ(TopShape(Reshape("shape { dim: [0, -1, 2] }"), {2, 3, 4}), Shape({2, 6, 2}));
  EXPECT_EQ(TopShape(Reshape("shape { dim: 1 } axis: -1"), {2, 3}), Shape({2, 3, 1}));
  EXPECT_EQ(TopShape(Reshape("shape { dim: [2, 2] } axis: 1 num_axes: 1"), {3, 4, 5}), Shape({3, 2, 2, 5}));
  EXPECT_EQ(TopShape(Reshape("shape { dim: [0, -1] }"), {0, 3, 4}), Shape({0, 12}));
  EXPECT_EQ(TopShape(Flatten(""), {2, 3, 4}), Shape({2, 12}));
  EXPECT_EQ(TopShape(Flatten("axis: 0 end_axis: -2"), {2, 3, 4}), Shape({6, 4}));
}

TEST_ON_DEVICES(Reshape, AllPathsAgree) {
  CheckLayer(Reshape("shape { dim: [0, 2, -1, 3] }"), {.shape = {2, 8, 3, 2}});
  CheckLayer(Flatten(""), {.shape = {2, 3, 5, 7}});
}

// In Caffe the ReLU would change what the Scale reads.
TEST_ON_DEVICES(Reshape, WorkInPlaceOnItsTopLeavesOtherReadersAlone) {
  for (const std::string& layer : {Flatten(""), Reshape("shape { dim: -1 }")}) {
    const auto net = MakeNet(InputLayer("x", {1, 2, 1}) + LayerText(layer, {"x"}, {"flat"}) +
                                 LayerText("name: 'relu' type: 'ReLU'", {"flat"}, {"flat"}) +
                                 LayerText("name: 'copy' type: 'Scale'", {"x"}, {"copy"}),
                             {.plan = Planned()});
    SetValues(net->blob("x"), {{1, 2, 1}, {-1, 2}});
    net->Forward();
    EXPECT_THAT(Values(net->blob("flat")), Near({0, 2}));
    EXPECT_THAT(Values(net->blob("copy")), Near({-1, 2}));
  }
}

TEST(Reshape, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Reshape("shape { dim: [4, -1] }"), {{2, 3}}), Mentions({"(Reshape)", "4 x -1", "6 elements"}));
  EXPECT_THAT(SetUpError(Reshape("shape { dim: [-1, -1] }")), Mentions({"more than once"}));
  EXPECT_THAT(SetUpError(Reshape("shape { dim: -2 }")), Mentions({"dim of -2"}));
  EXPECT_THAT(SetUpError(Reshape("shape { dim: [2, 3, 0] }"), {{2, 3}}), Mentions({"copy axis 2"}));
  EXPECT_THAT(SetUpError(Reshape("axis: 5")), Mentions({"axis is 5"}));
  EXPECT_THAT(SetUpError(Reshape("axis: 2 num_axes: 3")), Mentions({"num_axes is 3"}));
  EXPECT_THAT(SetUpError(Flatten("axis: 3 end_axis: 1")), Mentions({"end_axis is 1"}));
}

TEST_ON_DEVICES(Silence, HidesABlobAndZeroesItsGradient) {
  const auto net = LayerNet("type: 'Silence'", {.bottoms = {Counting({2})}, .tops = 0});
  EXPECT_THAT(net->output_ids(), testing::IsEmpty());
  net->Forward();
  SetGradients(net->blob("x0"), Counting({2}));
  net->Backward();
  EXPECT_THAT(Gradients(net->blob("x0")), Near({0, 0}));
}

}  // namespace
}  // namespace framework::test
