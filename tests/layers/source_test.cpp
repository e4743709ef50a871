// Input, Parameter and DummyData. The fillers are tested through DummyData.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Ge;
using testing::Le;

std::string Dummy(const char* filler, const char* shape = "dim: 200 dim: 50 dim: 2") {
  return Text("type: 'DummyData' dummy_data_param { shape { ", shape, " } data_filler { ", filler, " } }");
}

Tensor Fill(const char* filler) { return Forward(Dummy(filler), Given{}); }

double Moment(const Tensor& tensor, int power, double around = 0) {
  double sum = 0;
  for (const float value : tensor.values) sum += std::pow(value - around, power);
  return sum / static_cast<double>(tensor.values.size());
}

TEST_ON_DEVICES(Input, HoldsWhatItWasGiven) {
  const auto net = LayerNet(R"(type: "Input" input_param { shape { dim: 1 dim: 2 } })", {.tops = 2});
  SetValues(net->blob("y0"), Counting({3}));
  net->Forward();
  EXPECT_THAT(Values(net->blob("y0")), ShapedNear({3}, {1, 2, 3}));
  EXPECT_THAT(Values(net->blob("y1")), ShapedNear({1, 2}, {0, 0}));
}

TEST(Input, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(R"(type: "Input" input_param { shape { dim: 1 } shape { dim: 1 } })", {}, 3),
              Mentions({"(Input)", "shape", "2", "3"}));
  EXPECT_THAT(SetUpError(R"(type: "Input" input_param { shape { dim: -4 } })", {}), Mentions({"-4"}));
  EXPECT_THAT(
      SetUpError(R"(name: "frames" type: "Input" input_param { shape { dim: 4000000000 dim: 4000000000 } })", {}),
      Mentions({"frames", "4000000000"}));
}

TEST_ON_DEVICES(DummyData, RefillsRandomTopsAndLeavesConstantOnes) {
  const auto net = LayerNet(R"(type: "DummyData" dummy_data_param {
      shape { dim: 2 } data_filler { type: "constant" value: 7 } data_filler { type: "gaussian" } })",
                            {.tops = 2});
  net->Forward();
  EXPECT_THAT(Values(net->blob("y0")), Near({7, 7}));
  SetValues(net->blob("y0"), Counting({2}));
  for (int pass = 0; pass < 5; ++pass) {
    const Tensor before = Values(net->blob("y1"));
    net->Forward();
    EXPECT_NE(Values(net->blob("y1")), before);
    EXPECT_THAT(Values(net->blob("y0")), Near({1, 2}));
  }
}

TEST_ON_GPU(DummyData, DrawsWhatTheCpuDraws) {
  for (const char* filler : {"type: 'gaussian'", "type: 'uniform'", "type: 'positive_unitball'"}) {
    const Tensor actual = Fill(filler);
    const OnCpu on_cpu;
    EXPECT_TRUE(Agree(actual, Fill(filler), 1e-4)) << filler;
  }
}

TEST(DummyData, TakesTheOldFourSizes) {
  EXPECT_THAT(Forward(R"(type: "DummyData" dummy_data_param { num: 1 channels: 2 height: 1 width: 1 })", Given{}),
              ShapedNear({1, 2, 1, 1}, {0, 0}));
}

TEST(DummyData, NamesAWrongNumberOfFillers) {
  EXPECT_THAT(
      SetUpError(R"(type: "DummyData" dummy_data_param { shape { dim: 1 } data_filler {} data_filler {} })", {}, 3),
      Mentions({"data_filler", "2", "3"}));
}

// The bounds below are at least five standard errors of 20,000 samples.
TEST(Filler, UniformCoversItsRange) {
  const Tensor tensor = Fill("type: 'uniform' min: -1 max: 5");
  EXPECT_THAT(tensor.values, Each(AllOf(Ge(-1), Le(5))));
  EXPECT_NEAR(Moment(tensor, 1), 2, 0.07);
  EXPECT_NEAR(Moment(tensor, 2, 2), 3, 0.1);
}

TEST(Filler, GaussianHasItsMoments) {
  const Tensor tensor = Fill("type: 'gaussian' mean: 3 std: 2");
  EXPECT_NEAR(Moment(tensor, 1), 3, 0.08);
  EXPECT_NEAR(Moment(tensor, 2, 3), 4, 0.2);
  EXPECT_NEAR(Moment(tensor, 4, 3), 48, 6);
}

TEST(Filler, SparseGaussianKeepsItsShareOfTheFirstAxis) {
  EXPECT_NEAR(std::ranges::count(Fill("type: 'gaussian' sparse: 50").values, 0), 15000, 310);
}

TEST(Filler, XavierAndMsraScaleWithTheFan) {
  for (const auto& [norm, fan] : {std::pair{"FAN_IN", 100.0}, {"FAN_OUT", 400.0}, {"AVERAGE", 250.0}}) {
    const Tensor xavier = Fill(Text("type: 'xavier' variance_norm: ", norm).c_str());
    EXPECT_NEAR(std::ranges::max(xavier.values) / std::sqrt(3 / fan), 0.999, 0.0011) << norm;
    EXPECT_NEAR(Moment(xavier, 2) * fan, 1, 0.04) << norm;
    EXPECT_NEAR(Moment(Fill(Text("type: 'msra' variance_norm: ", norm).c_str()), 2) * fan, 2, 0.1) << norm;
  }
}

TEST(Filler, PositiveUnitballRowsSumToOne) {
  const Tensor tensor = Fill("type: 'positive_unitball'");
  EXPECT_THAT(tensor.values, Each(Ge(0)));
  for (auto row = tensor.values.begin(); row != tensor.values.end(); row += 100) {
    EXPECT_NEAR(std::accumulate(row, row + 100, 0.0), 1, 1e-5);
  }
}

TEST(Filler, BilinearIsAnOuterProductOfTents) {
  EXPECT_THAT(Forward(Dummy("type: 'bilinear'", "dim: 1 dim: 1 dim: 3 dim: 3"), Given{}),
              Near({0.25, 0.5, 0.25, 0.5, 1, 0.5, 0.25, 0.5, 0.25}));
}

TEST(Filler, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Dummy("type: 'gausian'"), {}),
              Mentions({"\"layer\"", "gausian", "did you mean \"gaussian\""}));
  EXPECT_THAT(SetUpError(Dummy("type: 'uniform' min: 17 max: 12"), {}), Mentions({"17", "12"}));
  EXPECT_THAT(SetUpError(Dummy("type: 'gaussian' std: -2"), {}), Mentions({"std", "-2"}));
  EXPECT_THAT(SetUpError(Dummy("type: 'bilinear'", "dim: 6 dim: 11"), {}), Mentions({"bilinear", "6 x 11"}));
}

TEST_ON_DEVICES(Parameter, ShowsItsBlobAndAddsToItsGradient) {
  const auto net = LayerNet("type: 'Parameter' parameter_param { shape { dim: 2 } }", {.parameters = {Counting({2})}});
  for (int pass = 0; pass < 4; ++pass) {
    net->Forward();
    SetGradients(net->blob("y0"), Counting({2}, 10));
    net->Backward();
  }
  EXPECT_THAT(Values(net->blob("y0")), ShapedNear({2}, {1, 2}));
  EXPECT_THAT(Gradients(Parameter(*net, "layer/0")), Near({40, 44}));
}

}  // namespace
}  // namespace framework::test
