// The losses that are built on LossSum.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "caffe.pb.h"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr float kLog2 = 0.693147F;
constexpr char kEuclidean[] = "type: 'EuclideanLoss'";
constexpr char kHinge[] = "type: 'HingeLoss'";
constexpr char kSquaredHinge[] = "type: 'HingeLoss' hinge_loss_param { norm: L2 }";
constexpr char kMultinomial[] = "type: 'MultinomialLogisticLoss'";
constexpr char kInfogain[] = "type: 'InfogainLoss'";

std::string CrossEntropy(const char* fields = "") {
  return Text("type: 'SigmoidCrossEntropyLoss' loss_param { ", fields, " }");
}
std::string Contrastive(const char* fields = "") {
  return Text("type: 'ContrastiveLoss' contrastive_loss_param { ", fields, " }");
}

TEST_ON_DEVICES(EuclideanLoss, DividesByTheFirstAxisAlone) {
  const Given given = {.bottoms = {Counting({2, 1, 2}), Filled({2, 2}, 1)}};
  EXPECT_THAT(Forward(kEuclidean, given), ShapedNear({}, {3.5}));
  EXPECT_THAT(Backward(kEuclidean, given, {2}), Near({0, 1, 2, 3}));
}

TEST_ON_DEVICES(EuclideanLoss, AllPathsAgree) { CheckLayer(kEuclidean, {.bottoms = {{{2, 3, 2, 2}}, {{2, 12}}}}); }

TEST(EuclideanLoss, NamesBothShapes) {
  EXPECT_THAT(SetUpError(kEuclidean, {{4, 3}, {4, 2}}), Mentions({"(4 x 3)", "(4 x 2)"}));
  EXPECT_THAT(SetUpError(kEuclidean, {{4, 3}, {3, 4}}), Mentions({"(4 x 3)", "(3 x 4)"}));
}

TEST_ON_DEVICES(SigmoidCrossEntropyLoss, DividesByTheBatchUnlessAsked) {
  const Given given = {.bottoms = {Filled({2, 2}, 0), {{2, 2}, {0, 1, 0.25, -1}}}};
  EXPECT_THAT(Forward(CrossEntropy("ignore_label: -1"), given), Near({3 * kLog2 / 2}));
  EXPECT_THAT(Forward(CrossEntropy("ignore_label: -1 normalization: VALID"), given), Near({kLog2}));
  EXPECT_THAT(Backward(CrossEntropy("ignore_label: -1"), given, {2}), Near({0.5, -0.5, 0.25, 0}));
}

TEST_ON_DEVICES(SigmoidCrossEntropyLoss, TakesHugeScores) {
  const Given given = {.bottoms = {{{1, 4}, {500, -500, 500, -500}}, {{1, 4}, {1, 0, 0, 1}}}};
  EXPECT_THAT(Forward(CrossEntropy(), given), Near({1000}));
  EXPECT_THAT(Backward(CrossEntropy(), given, {1}), Near({0, 0, 1, -1}));
}

TEST_ON_DEVICES(SigmoidCrossEntropyLoss, AllPathsAgree) {
  CheckLayer(CrossEntropy("ignore_label: 2 normalize: true"),
             {.bottoms = {{{2, 3, 2, 2}}, {.shape = {2, 12}, .classes = 3}}});
}

// Returns two pairs of points. The points of each pair are 0.5 apart.
Given Pairs(std::vector<float> labels) {
  return {.bottoms = {{{2, 2}, {0.3, 0.4, 0.3, 0.4}}, Filled({2, 2}, 0), {{2}, std::move(labels)}}};
}

TEST_ON_DEVICES(ContrastiveLoss, PullsAlikePairsAndPushesOthers) {
  EXPECT_THAT(Forward(Contrastive("margin: 2"), Pairs({1, 0})), Near({(0.25 + 2.25) / 4}));
  EXPECT_THAT(Backward(Contrastive("margin: 2"), Pairs({1, 0}), {2}), Near({0.3, 0.4, -0.9, -1.2}));
  EXPECT_THAT(Forward(Contrastive("margin: 2 legacy_version: true"), Pairs({1, 0})), Near({0.5}));
  EXPECT_THAT(Backward(Contrastive("margin: 0.4"), Pairs({0, 0}), {1}), Near({0, 0, 0, 0}));
}

// Caffe divides by the distance plus 1e-4, and would give half of this gradient.
TEST_ON_DEVICES(ContrastiveLoss, GradientIsExactForClosePoints) {
  const Given given = {.bottoms = {{{2, 1}, {1e-4, 0}}, Filled({2, 1}, 0), Filled({2}, 0)}};
  EXPECT_THAT(Backward(Contrastive(), given, {2}), Near({-0.9999, 0}));
}

TEST_ON_DEVICES(ContrastiveLoss, AllPathsAgree) {
  const std::vector<Bottom> bottoms = {{{6, 9}}, {{6, 9}}, {.shape = {6}, .classes = 2}};
  CheckLayer(Contrastive("margin: 5"), {.bottoms = bottoms});
  CheckLayer(Contrastive("margin: 20 legacy_version: true"), {.bottoms = bottoms});
}

// Caffe treats a label of -1 like 1, as a similar pair, and so learns to map everything to one point.
TEST_ON_DEVICES(ContrastiveLoss, RefusesLabelsOtherThanZeroAndOne) {
  EXPECT_THAT(ErrorOf([] { Forward(Contrastive(), Pairs({1, -1})); }), Mentions({"label -1", "0 for one that is not"}));
}

TEST(ContrastiveLoss, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Contrastive(), {{4, 3}, {4, 3}, {5}}), Mentions({"5 labels for 4 pairs"}));
  EXPECT_THAT(SetUpError(Contrastive("margin: nan"), {{4, 3}, {4, 3}, {4}}), Mentions({"margin is nan"}));
}

TEST_ON_DEVICES(HingeLoss, SetsEachClassAgainstTheRest) {
  const Given given = {.bottoms = {{{2, 2}, {0.5, -2, 1, 3}}, {{2}, {0, 1}}}};
  EXPECT_THAT(Forward(kHinge, given), Near({1.25}));
  EXPECT_THAT(Backward(kHinge, given, {2}), Near({-1, 0, 1, 0}));
  EXPECT_THAT(Forward(kSquaredHinge, given), Near({2.125}));
  EXPECT_THAT(Backward(kSquaredHinge, given, {2}), Near({-1, 0, 4, 0}));
}

TEST_ON_DEVICES(HingeLoss, AllPathsAgree) {
  CheckLayer(kHinge, {.bottoms = {{{3, 5}, -0.9, 0.9}, {.shape = {3}, .classes = 5}}});
  CheckLayer(kSquaredHinge, {.bottoms = {{{3, 2, 2, 1}, -2, 2}, {.shape = {3, 1}, .classes = 4}}});
}

TEST_ON_DEVICES(MultinomialLogisticLoss, FloorsTheProbability) {
  const Given given = {.bottoms = {{{2, 2}, {0.5, 0.5, 1, 0}}, {{2}, {0, 1}}}};
  EXPECT_THAT(Forward(kMultinomial, given), Near({(kLog2 + 46.0517F) / 2}));
  EXPECT_THAT(Backward(kMultinomial, given, {2}), Near({-2, 0, 0, -1e20}));
}

TEST_ON_DEVICES(MultinomialLogisticLoss, AllPathsAgree) {
  CheckLayer(kMultinomial, {.bottoms = {{{3, 5}, 0.3, 1}, {.shape = {3}, .classes = 5}}});
}

TEST_ON_DEVICES(ItemLosses, NameBadLabels) {
  for (const char* loss : {kHinge, kMultinomial}) {
    const Given given = {.bottoms = {Filled({2, 3}, 1), {{2}, {0, 3}}}};
    EXPECT_THAT(ErrorOf([&] { Forward(loss, given); }), Mentions({"label 3 is outside 0..2"}));
    EXPECT_THAT(SetUpError(loss, {{2, 3}, {2, 3}}), Mentions({"needs 2 labels", "has 6"}));
  }
}

TEST_ON_DEVICES(InfogainLoss, WeighsByTheLabelsRow) {
  const Given given = {.bottoms = {Filled({1, 2}, 0), {{1}, {1}}, Counting({2, 2})}, .tops = 2};
  const auto net = LayerNet(kInfogain, given);
  EXPECT_NEAR(net->Forward(), 7 * kLog2, 1e-5);
  EXPECT_THAT(Values(net->blob("y1")), Near({0.5, 0.5}));
  EXPECT_THAT(Backward(kInfogain, given, {1}), Near({0.5, -0.5}));
}

TEST_ON_DEVICES(InfogainLoss, AllPathsAgree) {
  const Bottom gain = {.shape = {9, 9}, .classes = 3, .next_shape = Shape{9, 9}};
  CheckLayer(kInfogain, {.bottoms = {{{3, 9}}, {.shape = {3}, .classes = 9}, gain}});
  CheckLayer(Text(kInfogain, " loss_param { ignore_label: 1 }"),
             {.bottoms = {{{2, 9, 1, 3}}, {.shape = {2, 3}, .classes = 9}, gain}});
}

TEST(InfogainLoss, ExplainsAMissingOrWrongMatrix) {
  const ScratchDir scratch;
  const std::string from_file = Text(kInfogain, " infogain_loss_param { source: 'gain.binaryproto' }");
  EXPECT_THAT(SetUpError(kInfogain, {{2, 3}, {2}}), Mentions({"infogain_loss_param.source is missing"}));
  EXPECT_THAT(SetUpError(from_file, {{2, 3}, {2}}), Mentions({"(InfogainLoss)", "gain.binaryproto"}));
  EXPECT_THAT(SetUpError(kInfogain, {{2, 3}, {2}, {2, 2}}), Mentions({"\"x2\"", "4 values", "3 x 3"}));
  caffe::BlobProto gain;
  gain.mutable_shape()->add_dim(2);
  gain.mutable_data()->Resize(2, 1);
  WriteFile("gain.binaryproto", gain.SerializeAsString());
  EXPECT_THAT(SetUpError(from_file, {{2, 3}, {2}}), Mentions({"gain.binaryproto has 2 values", "3 x 3"}));
}

}  // namespace
}  // namespace framework::test
