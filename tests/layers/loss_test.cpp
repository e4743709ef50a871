// SoftmaxWithLoss and Accuracy.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr float kLog4 = 1.386294F;
constexpr float kLog4Thirds = 0.287682F;

std::string Loss(const char* fields = "") { return Text("type: 'SoftmaxWithLoss' loss_param { ", fields, " }"); }
std::string Accuracy(const char* fields = "") { return Text("type: 'Accuracy' accuracy_param { ", fields, " }"); }

// Returns one item with three positions. At each position, class 0 has a probability of 1/4 and class 1 of 3/4.
Given Positions(std::vector<float> labels) {
  const float high = std::log(3.0F);
  return {.bottoms = {{{1, 2, 3}, {0, 0, 0, high, high, high}}, {{3}, std::move(labels)}}};
}

TEST_ON_DEVICES(SoftmaxWithLoss, IsTheMeanNegativeLogProbability) {
  EXPECT_THAT(Forward(Loss(), Positions({0, 1, 1})), ShapedNear({}, {(kLog4 + 2 * kLog4Thirds) / 3}));
  EXPECT_THAT(Backward(Loss(), Positions({0, 1, 1}), {3}), Near({-0.75, 0.25, 0.25, 0.75, -0.25, -0.25}));
}

TEST_ON_DEVICES(SoftmaxWithLoss, NormalizesAsAsked) {
  const Given given = Positions({0, 255, 1});
  const float sum = kLog4 + kLog4Thirds;
  EXPECT_THAT(Forward(Loss("ignore_label: 255"), given), Near({sum / 2}));
  EXPECT_THAT(Forward(Loss("ignore_label: 255 normalization: FULL"), given), Near({sum / 3}));
  EXPECT_THAT(Forward(Loss("ignore_label: 255 normalization: NONE"), given), Near({sum}));
  EXPECT_THAT(Forward(Loss("ignore_label: 255 normalize: false"), given), Near({sum}));
}

TEST_ON_DEVICES(SoftmaxWithLoss, IsZeroWhenEverythingIsIgnored) {
  EXPECT_THAT(Forward(Loss("ignore_label: 0"), Positions({0, 0, 0})), Near({0}));
  EXPECT_THAT(Backward(Loss("ignore_label: 0"), Positions({0, 0, 0}), {1}), Near({0, 0, 0, 0, 0, 0}));
}

TEST_ON_DEVICES(SoftmaxWithLoss, FloorsTheProbabilityButNotTheGradient) {
  const Given given = {.bottoms = {{{1, 2}, {-500, 500}}, {{1}, {0}}}};
  EXPECT_THAT(Forward(Loss(), given), Near({87.3365}));
  EXPECT_THAT(Backward(Loss(), given, {1}), Near({-1, 1}));
}

// Caffe's lower bound on the probability turns NaN into a loss of 87.3365, and its training carries on.
TEST_ON_DEVICES(SoftmaxWithLoss, PassesNanOn) {
  const Given given = {.bottoms = {{{1, 2}, {std::numeric_limits<float>::quiet_NaN(), 0}}, {{1}, {0}}}};
  EXPECT_TRUE(std::isnan(Forward(Loss(), given).values[0]));
}

TEST_ON_DEVICES(SoftmaxWithLoss, SecondTopHoldsTheProbabilities) {
  Given given = Positions({0, 1, 1});
  given.tops = 2;
  const auto net = LayerNet(Loss(), given);
  EXPECT_NEAR(net->Forward(), (kLog4 + 2 * kLog4Thirds) / 3, 1e-5);
  EXPECT_THAT(Values(net->blob("y1")), ShapedNear({1, 2, 3}, {0.25, 0.25, 0.25, 0.75, 0.75, 0.75}));
}

TEST_ON_DEVICES(SoftmaxWithLoss, AllPathsAgree) {
  CheckLayer(Loss("ignore_label: 1"), {.bottoms = {{{2, 3, 2, 5}}, {.shape = {2, 1, 2, 5}, .classes = 3}}});
  CheckLayer(Loss("normalization: BATCH_SIZE"), {.bottoms = {{{2, 8, 3, 2}}, {.shape = {2, 6}, .classes = 8}}});
  // bf16 cannot hold all of these labels exactly.
  CheckLayer(Loss(), {.bottoms = {{{5, 1001}}, {.shape = {5}, .classes = 1001}}});
  CheckLayer(Loss() + " softmax_param { axis: -1 }", {.bottoms = {{{2, 3, 5}}, {.shape = {2, 3}, .classes = 5}}});
}

TEST_ON_DEVICES(SoftmaxWithLoss, NamesALabelOutOfRange) {
  EXPECT_THAT(ErrorOf([] { Forward(Loss(), Positions({0, 37, 1})); }), Mentions({"(SoftmaxWithLoss)", "label", "37"}));
  EXPECT_THAT(ErrorOf([] { Forward(Loss(), Positions({0, -1, 1})); }), Mentions({"label", "-1"}));
  EXPECT_THAT(ErrorOf([] { Forward(Loss(), Positions({0, std::nanf(""), 1})); }), Mentions({"label", "nan"}));
}

TEST(SoftmaxWithLoss, NamesAWrongNumberOfLabels) {
  EXPECT_THAT(SetUpError(Loss(), {{12, 5}, {17}}), Mentions({"label", "12", "17"}));
}

Given Ranked(std::vector<float> labels, int tops = 1) {
  return {.bottoms = {{{4, 3}, {3, 2, 1, 3, 2, 1, 1, 2, 3, 5, 5, 0}}, {{4}, std::move(labels)}}, .tops = tops};
}

TEST_ON_DEVICES(Accuracy, CountsATieAgainstTheLabel) {
  EXPECT_THAT(Forward(Accuracy(), Ranked({0, 1, 0, 0})), ShapedNear({}, {0.25}));
  EXPECT_THAT(Forward(Accuracy("top_k: 2"), Ranked({0, 1, 0, 0})), Near({0.75}));
}

TEST_ON_DEVICES(Accuracy, LeavesOutIgnoredLabels) {
  EXPECT_THAT(Forward(Accuracy("ignore_label: -1"), Ranked({0, 1, -1, -1})), Near({0.5}));
  EXPECT_THAT(Forward(Accuracy("ignore_label: 0"), Ranked({0, 0, 0, 0})), Near({0}));
}

TEST_ON_DEVICES(Accuracy, SecondTopIsPerClass) {
  const auto net = LayerNet(Accuracy(), Ranked({0, 0, 2, 0}, 2));
  net->Forward();
  EXPECT_THAT(Values(net->blob("y1")), Near({2 / 3.0F, 0, 1}));
}

TEST_ON_DEVICES(Accuracy, ScoresOfNanAreNoHit) {
  EXPECT_THAT(Forward(Accuracy(), {.bottoms = {Filled({1, 3}, std::nanf("")), {{1}, {0}}}}), Near({0}));
}

TEST_ON_DEVICES(Accuracy, AllPathsAgree) {
  CheckLayer(Accuracy("ignore_label: 1"),
             {.bottoms = {{{2, 3, 2, 5}}, {.shape = {2, 2, 5}, .classes = 3}}, .tops = 2, .has_gradient = false});
  CheckLayer(Accuracy("top_k: 150"),
             {.bottoms = {{{19, 300}}, {.shape = {19}, .classes = 300}}, .has_gradient = false});
}

TEST_ON_DEVICES(Accuracy, NamesALabelOutOfRange) {
  EXPECT_THAT(ErrorOf([] { Forward(Accuracy(), Ranked({0, 0, 37, 0})); }), Mentions({"(Accuracy)", "label", "37"}));
}

TEST(Accuracy, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Accuracy("top_k: 17"), {{2, 12}, {2}}), Mentions({"top_k", "17", "12"}));
  EXPECT_THAT(SetUpError(Accuracy(), {{12, 5}, {17}}), Mentions({"label", "12", "17"}));
}

}  // namespace
}  // namespace framework::test
