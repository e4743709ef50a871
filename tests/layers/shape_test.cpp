// Eltwise, Concat and Split.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kConcat[] = R"(type: "Concat")";
constexpr char kSplit[] = R"(type: "Split")";

std::string Eltwise(const char* fields) { return Text("type: 'Eltwise' eltwise_param { ", fields, " }"); }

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

}  // namespace
}  // namespace framework::test
