// ReLU, Dropout and Softmax.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

using testing::AnyOf;
using testing::Each;
using testing::FloatEq;

constexpr char kReLU[] = R"(type: "ReLU")";
constexpr char kLeaky[] = R"(type: "ReLU" relu_param { negative_slope: 0.25 })";
constexpr char kDropout[] = R"(type: "Dropout" dropout_param { dropout_ratio: 0.2 })";
constexpr char kSoftmax[] = R"(type: "Softmax")";

TEST_ON_DEVICES(ReLU, ZeroesOrScalesNegatives) {
  EXPECT_THAT(Forward(kReLU, {2, 0, -4}), Near({2, 0, 0}));
  EXPECT_THAT(Forward(kLeaky, {2, 0, -4}), Near({2, 0, -1}));
}

TEST_ON_DEVICES(ReLU, TakesTheNegativeSlopeAtZero) {
  EXPECT_THAT(Backward(kLeaky, {.bottoms = {{{3}, {2, 0, -4}}}}, {8, 8, 8}), Near({8, 2, 2}));
}

// If ReLU turned NaN into 0, a diverged net could go on reporting a finite loss.
TEST_ON_DEVICES(ReLU, PassesNanOn) {
  EXPECT_TRUE(std::isnan(Forward(kReLU, {std::numeric_limits<float>::quiet_NaN()}).values[0]));
}

TEST_ON_DEVICES(ReLU, AllPathsAgree) {
  CheckLayer(kReLU, {.shape = {2, 3, 5, 7}, .kink = 0});
  CheckLayer(kLeaky, {.shape = {1, 264, 2, 3}, .kink = 0});
  // With a negative slope, the sign of the top does not tell the sign of the bottom.
  CheckLayer(R"(type: "ReLU" relu_param { negative_slope: -0.5 })", {.shape = {3, 8}, .kink = 0});
}

TEST_ON_DEVICES(Dropout, DropsItsShareAndScalesTheRest) {
  const Tensor top = Forward(kDropout, {.bottoms = {Filled({100, 100}, 4)}});
  EXPECT_THAT(top.values, Each(AnyOf(0, FloatEq(5))));
  EXPECT_NEAR(std::ranges::count(top.values, 0), 2000, 200);  // The tolerance is five standard deviations.
}

TEST_ON_DEVICES(Dropout, ChangesNothingInTheTestPhase) {
  EXPECT_THAT(Forward(kDropout, {.bottoms = {Counting({1, 6})}, .phase = caffe::TEST}), Near({1, 2, 3, 4, 5, 6}));
}

TEST_ON_DEVICES(Dropout, MaskFollowsFromThePassNumber) {
  const auto net = LayerNet(kDropout, {.bottoms = {Filled({1, 200}, 1)}});
  std::vector<Tensor> tops;
  for (int pass = 0; pass < 6; ++pass) {
    net->Forward();
    EXPECT_THAT(tops, Each(testing::Ne(Values(net->blob("y0")))));
    tops.push_back(Values(net->blob("y0")));
  }
  net->Seek(1);
  net->Forward();
  EXPECT_EQ(Values(net->blob("y0")), tops[1]);
}

TEST_ON_DEVICES(Dropout, AllPathsAgree) {
  CheckLayer(kDropout, {.shape = {2, 3, 5, 7}});
  CheckLayer(kDropout, {.shape = {1, 264, 2, 3}});
  CheckLayer(kDropout, {.shape = {2, 8, 3, 2}, .phase = caffe::TEST});
}

TEST(Dropout, NamesABadRatio) {
  EXPECT_THAT(SetUpError(R"(type: "Dropout" dropout_param { dropout_ratio: 1 })"), Mentions({"dropout_ratio is 1"}));
  EXPECT_THAT(SetUpError(R"(type: "Dropout" dropout_param { dropout_ratio: -0.5 })"), Mentions({"-0.5"}));
}

TEST_ON_DEVICES(Softmax, NormalizesWithoutOverflow) {
  EXPECT_THAT(Forward(kSoftmax, {0, std::log(3.0F)}), Near({0.25, 0.75}));
  EXPECT_THAT(Forward(kSoftmax, {1000, 1000, -1000}), Near({0.5, 0.5, 0}));
}

TEST_ON_DEVICES(Softmax, AllPathsAgree) {
  CheckLayer(kSoftmax, {.shape = {2, 3, 5, 7}});
  CheckLayer(kSoftmax, {.bottoms = {{.shape = {3, 264}, .low = -3, .high = 3}}});
  CheckLayer(R"(type: "Softmax" softmax_param { axis: -1 })", {.shape = {2, 8, 3, 5}});
}

TEST(Softmax, NamesAMissingAxis) {
  EXPECT_THAT(SetUpError(R"(type: "Softmax" softmax_param { axis: 4 })"), Mentions({"softmax_param.axis", "4"}));
}

}  // namespace
}  // namespace framework::test
