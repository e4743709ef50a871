// BatchNorm, LayerNorm, Scale and Bias.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kBatchNorm[] = R"(type: "BatchNorm")";
constexpr char kWideEps[] = R"(type: "BatchNorm" batch_norm_param { eps: 4 moving_average_fraction: 0.5 })";

std::string Scale(const char* fields) { return Text("type: 'Scale' scale_param { ", fields, " }"); }
std::string Bias(const char* fields) { return Text("type: 'Bias' bias_param { ", fields, " }"); }

// The batch has a mean of 4 + offset and a variance of 5, so with an eps of 4 the divisor is 3.
Tensor Batch(float offset = 0) { return {{2, 1, 1, 2}, {offset + 1, offset + 3, offset + 5, offset + 7}}; }

TEST_ON_DEVICES(BatchNorm, DividesByTheBiasedDeviation) {
  EXPECT_THAT(Forward(kWideEps, {.bottoms = {Batch()}}), Near({-1, -1 / 3.0F, 1 / 3.0F, 1}));
}

TEST_ON_DEVICES(LayerNorm, NormalisesAlongItsAxis) {
  const Tensor x = {{1, 2, 1, 2}, {1, 3, 7, 9}};
  EXPECT_THAT(Forward("type: 'LayerNorm' layer_norm_param { eps: 7 }", {.bottoms = {x}}),
              Near({-0.75, -0.75, 0.75, 0.75}));
  EXPECT_THAT(Forward("type: 'LayerNorm' layer_norm_param { axis: -1 eps: 3 }", {.bottoms = {x}}),
              Near({-0.5, 0.5, -0.5, 0.5}));
}

TEST_ON_DEVICES(LayerNorm, AllPathsAgree) {
  for (const int axis : {1, 2, -1}) {
    CheckLayer(Text("type: 'LayerNorm' layer_norm_param { eps: 0.1 axis: ", axis, " }"), {.shape = {2, 37, 3, 5}});
  }
}

TEST_ON_DEVICES(BatchNorm, IsAccurateFarFromZero) {
  EXPECT_THAT(Forward(kWideEps, {.bottoms = {Batch(10000)}}), Near({-1, -1 / 3.0F, 1 / 3.0F, 1}, 1e-3));
}

TEST_ON_DEVICES(BatchNorm, KeepsDecayingSumsOfUnbiasedStatistics) {
  const auto net = LayerNet(kWideEps, {.bottoms = {Batch()}});
  net->Forward();
  net->Forward();
  EXPECT_THAT(Values(Parameter(*net, "layer/0")), Near({1.5F * 4}));
  EXPECT_THAT(Values(Parameter(*net, "layer/1")), Near({1.5F * 20 / 3}));
  EXPECT_THAT(Values(Parameter(*net, "layer/2")), ShapedNear({1}, {1.5}));
}

TEST_ON_DEVICES(BatchNorm, TestsWithTheStoredSumsOverTheCount) {
  Given given = {
      .bottoms = {{{2, 1}, {10, 1}}}, .parameters = {{{1}, {8}}, {{1}, {10}}, {{1}, {2}}}, .phase = caffe::TEST};
  EXPECT_THAT(Forward(kWideEps, given), Near({2, -1}));
  given.parameters[2].values = {0};
  EXPECT_THAT(Forward(kWideEps, given), Near({5, 0.5}));
}

TEST_ON_DEVICES(BatchNorm, AllPathsAgreeOnBatchStatistics) {
  CheckLayer(kBatchNorm, {.bottoms = {{.shape = {2, 3, 5, 7}, .low = 1, .high = 3, .next_shape = Shape{3, 3, 2, 4}}}});
  CheckLayer(kBatchNorm, {.shape = {3, 8, 3, 2}});
  CheckLayer(kBatchNorm, {.shape = {2, 264, 2, 3}});
  CheckLayer(kBatchNorm, {.shape = {13, 5}});
}

TEST_ON_DEVICES(BatchNorm, AllPathsAgreeOnStoredStatistics) {
  CheckLayer(kBatchNorm, {.shape = {2, 3, 5, 7}, .phase = caffe::TEST});
  CheckLayer(R"(type: "BatchNorm" batch_norm_param { use_global_stats: true })", {.shape = {2, 16, 3, 2}});
}

TEST(BatchNorm, RefusesAnInputWhoseChannelsHaveChanged) {
  const auto net = LayerNet(kBatchNorm, {.bottoms = {Filled({2, 6}, 0)}});
  net->blob("x0").Reshape({2, 17});
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"(BatchNorm)", "17", "6"}));
}

TEST_ON_DEVICES(Scale, StartsAsTheIdentity) { EXPECT_THAT(Forward(Scale("bias_term: true"), {3, -2}), Near({3, -2})); }

TEST_ON_DEVICES(Scale, LinesItsOperandUpAtTheAxis) {
  EXPECT_THAT(Forward(Scale("bias_term: true"),
                      {.bottoms = {Counting({1, 2, 2})}, .parameters = {{{2}, {2, -1}}, {{2}, {10, 20}}}}),
              Near({12, 14, 17, 16}));
  EXPECT_THAT(Forward(Scale("axis: -1"), {.bottoms = {Counting({1, 2, 2}), {{2}, {2, -1}}}}), Near({2, -2, 6, -4}));
}

TEST_ON_DEVICES(Scale, AllPathsAgreeOnParameters) {
  CheckLayer(Scale("bias_term: true"), {.shape = {2, 3, 5, 7}});
  CheckLayer(Scale("bias_term: true"), {.shape = {1, 264, 2, 3}});
  CheckLayer(Scale("num_axes: -1"), {.shape = {1, 8, 3, 2}});
  CheckLayer(Scale("num_axes: 0 bias_term: true"), {.shape = {2, 3, 2, 2}});
  CheckLayer(Scale("axis: 2 bias_term: true"), {.shape = {2, 8, 3, 2}});
}

TEST_ON_DEVICES(Scale, AllPathsAgreeOnASecondBottom) {
  CheckLayer(Scale("axis: 0"), {.bottoms = {{{2, 8, 3, 2}}, {{2, 8}}}});
  CheckLayer(Scale("bias_term: true"), {.bottoms = {{{2, 3, 5, 2}}, {.shape = {3, 5}, .next_shape = Shape{3, 5}}}});
}

TEST(Scale, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Scale(""), {{2, 6, 5}, {11}}), Mentions({"(Scale)", "11", "6"}));
  EXPECT_THAT(SetUpError(Scale("num_axes: 9")), Mentions({"num_axes", "9"}));
}

TEST_ON_DEVICES(Bias, LinesItsOperandUpAtTheAxis) {
  EXPECT_THAT(Forward(Bias(""), {.bottoms = {Counting({1, 2, 2})}, .parameters = {{{2}, {10, 20}}}}),
              Near({11, 12, 23, 24}));
  EXPECT_THAT(Forward(Bias("axis: -1"), {.bottoms = {Counting({1, 2, 2}), {{2}, {10, 20}}}}), Near({11, 22, 13, 24}));
}

TEST_ON_DEVICES(Bias, AllPathsAgree) {
  CheckLayer(Bias(""), {.shape = {2, 8, 3, 2}});
  CheckLayer(Bias("axis: 2 num_axes: -1"), {.shape = {2, 3, 5, 2}});
  CheckLayer(Bias("axis: 0"), {.bottoms = {{{2, 8, 3, 2}}, {{2, 8}}}});
}

}  // namespace
}  // namespace framework::test
