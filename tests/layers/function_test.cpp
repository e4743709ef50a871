// The activations other than ReLU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>

#include "framework/kit/math.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kSigmoid[] = "type: 'Sigmoid'";
constexpr char kTanH[] = "type: 'TanH'";
constexpr char kBnll[] = "type: 'BNLL'";
constexpr char kAbsVal[] = "type: 'AbsVal'";
constexpr char kThreshold[] = "type: 'Threshold' threshold_param { threshold: 0.5 }";
constexpr char kGelu[] = "type: 'GELU'";
constexpr char kApproximateGelu[] = "type: 'GELU' gelu_param { approximate: true }";
constexpr char kHardSigmoid[] = "type: 'HardSigmoid'";
constexpr char kHardSwish[] = "type: 'HardSwish'";

std::string Elu(const char* fields) { return Text("type: 'ELU' elu_param { ", fields, " }"); }
std::string Swish(const char* fields) { return Text("type: 'Swish' swish_param { ", fields, " }"); }
std::string Clip(const char* fields) { return Text("type: 'Clip' clip_param { ", fields, " }"); }
std::string Power(const char* fields) { return Text("type: 'Power' power_param { ", fields, " }"); }
std::string Exp(const char* fields) { return Text("type: 'Exp' exp_param { ", fields, " }"); }
std::string Log(const char* fields) { return Text("type: 'Log' log_param { ", fields, " }"); }
std::string Prelu(const char* fields) { return Text("type: 'PReLU' prelu_param { ", fields, " }"); }

// Returns the layer's derivative at each value.
Tensor Slopes(const std::string& layer, const std::vector<float>& values) {
  return Backward(layer, {.bottoms = {{{1, std::ssize(values)}, values}}}, std::vector<float>(values.size(), 1));
}

TEST_ON_DEVICES(Activations, GiveTheirValues) {
  EXPECT_THAT(Forward(kSigmoid, {0, std::log(3.0F)}), Near({0.5, 0.75}));
  EXPECT_THAT(Forward(kTanH, {0, std::log(2.0F)}), Near({0, 0.6}));
  EXPECT_THAT(Forward(kBnll, {0, std::log(2.0F)}), Near({std::log(2.0F), std::log(3.0F)}));
  EXPECT_THAT(Forward(kAbsVal, {-2, 3}), Near({2, 3}));
  EXPECT_THAT(Forward(kThreshold, {0.25, 0.5, 0.75}), Near({0, 0, 1}));
  EXPECT_THAT(Forward(Elu("alpha: 0.5"), {2, 0, -std::log(2.0F)}), Near({2, 0, -0.25}));
  EXPECT_THAT(Forward(Swish("beta: 0.5"), {std::log(9.0F)}), Near({0.75F * std::log(9.0F)}));
  EXPECT_THAT(Forward(kGelu, {-1, 0, 2}), Near({-0.1586553, 0, 1.9544997}));
  EXPECT_THAT(Forward(kApproximateGelu, {-1, 0, 2}), Near({-0.158808, 0, 1.9545977}));
  EXPECT_THAT(Forward(kHardSigmoid, {-4, 1.5, 4}), Near({0, 0.75, 1}));
  EXPECT_THAT(Forward(kHardSwish, {-4, 1.5, 4}), Near({0, 1.125, 4}));
  EXPECT_THAT(Forward(Clip("min: 0 max: 6"), {-1, 2, 7}), Near({0, 2, 6}));
  EXPECT_THAT(Forward(Power("power: 3 scale: 2 shift: 1"), {1, -1.5}), Near({27, -8}));
  EXPECT_THAT(Forward(Exp("base: 2 scale: 2 shift: 1"), {1, -1}), Near({8, 0.5}));
  EXPECT_THAT(Forward(Log("base: 10 scale: 9 shift: 1"), {0, 11}), Near({0, 2}));
}

TEST_ON_DEVICES(Activations, SaturateWithoutOverflow) {
  EXPECT_THAT(Forward(kSigmoid, {-1000, 1000}), Near({0, 1}));
  EXPECT_THAT(Forward(kBnll, {-1000, 1000}), Near({0, 1000}));
  EXPECT_THAT(Slopes(kBnll, {-1000, 1000}), Near({0, 1}));
  EXPECT_THAT(Slopes(Swish(""), {-1000, 1000}), Near({0, 1}));
  EXPECT_THAT(Slopes(Elu(""), {-1000, 1000}), Near({0, 1}));
}

TEST(Activations, FunctionsOfTheExponentialAreAccurate) {
  const auto units_off = [](float value, double exact) {
    return std::abs(value - exact) / std::ldexp(1.0, std::ilogb(exact) - 23);
  };
  for (int step = 0; step < 175000; ++step) {
    const float x = -86.9995F + 0.001F * static_cast<float>(step);
    ASSERT_LE(units_off(Exponential(x), std::exp(double{x})), 2) << x;
    ASSERT_LE(units_off(HyperbolicTangent(x / 16), std::tanh(double{x / 16})), 6) << x / 16;
    ASSERT_LE(units_off(Logistic(x / 2), 1 / (1 + std::exp(double{-x / 2}))), 4 + std::abs(x)) << x / 2;
  }
  EXPECT_EQ(Logistic(-INFINITY), 0);
  EXPECT_EQ(Logistic(INFINITY), 1);
  EXPECT_TRUE(std::isnan(Logistic(NAN)));
  EXPECT_TRUE(std::isnan(Exponential(NAN)));
  EXPECT_TRUE(std::isnan(HyperbolicTangent(NAN)));
}

TEST_ON_DEVICES(Activations, HaveSlopesAtTheirAwkwardPoints) {
  EXPECT_THAT(Slopes(Clip("min: 0 max: 6"), {-1, 0, 6, 7}), Near({0, 1, 1, 0}));
  EXPECT_THAT(Slopes(kAbsVal, {-1, 0, 1}), Near({-1, 0, 1}));
  EXPECT_THAT(Slopes(Power("power: 3"), {0, -2}), Near({0, 12}));  // Caffe divides 0 by 0.
  EXPECT_THAT(Slopes(Power("power: 0"), {0}), Near({0}));
  EXPECT_THAT(Slopes(kThreshold, {0, 1}), Near({0, 0}));  // Caffe aborts.
}

// If an activation hid a NaN, a diverged net could go on reporting a finite loss.
TEST_ON_DEVICES(Activations, PassNanOn) {
  for (const std::string& layer : {std::string(kBnll), Elu(""), Clip("min: 0 max: 6"), Prelu("")}) {
    EXPECT_TRUE(std::isnan(Forward(layer, {std::numeric_limits<float>::quiet_NaN()}).values[0])) << layer;
  }
}

// CheckLayer also runs each layer in place, where Caffe's BNLL and non-linear Power have wrong gradients.
TEST_ON_DEVICES(Activations, AllPathsAgree) {
  const Shape odd = {2, 3, 3, 5};  // This count reaches both the vectorised loop and its remainder.
  for (const std::string& layer :
       {std::string(kSigmoid), std::string(kTanH), std::string(kBnll), Swish("beta: 1.5"), Exp("base: 3 shift: -1"),
        Log("base: 2 scale: 0.5 shift: 2"), Power("scale: -2 shift: 1"), Power("power: 2 scale: 0.5"),
        Power("power: -0.5 shift: 3"), std::string(kGelu), std::string(kApproximateGelu), std::string(kHardSigmoid),
        std::string(kHardSwish)}) {
    CheckLayer(layer, {.shape = odd});
  }
  for (const std::string& layer :
       {std::string(kAbsVal), Elu("alpha: 0.5"), Elu("alpha: -0.5"), Clip("min: 0 max: 9"), Clip("min: -9 max: 0")}) {
    CheckLayer(layer, {.shape = odd, .kink = 0});
  }
  CheckLayer(kThreshold, {.shape = odd, .kink = 0.5});
}

// Caffe's Sigmoid would read the doubled values, and give a derivative of 0.
TEST_ON_DEVICES(Activations, KeepTheirGradientWhenTheNextLayerWorksInPlace) {
  const auto net = MakeNet("force_backward: true\n" + InputLayer("x", {1}) + LayerText(kSigmoid, {"x"}, {"y"}) +
                               LayerText("name: 'double' " + Power("scale: 2"), {"y"}, {"y"}),
                           {.plan = Planned()});
  net->Forward();
  SetGradients(net->blob("y"), Filled({1}, 1));
  net->Backward();
  EXPECT_THAT(Gradients(net->blob("x")), Near({0.5}));
}

TEST(Activations, ExplainMistakes) {
  EXPECT_THAT(SetUpError(Exp("base: 0")), Mentions({"(Exp)", "exp_param.base is 0"}));
  EXPECT_THAT(SetUpError(Log("base: -2")), Mentions({"log_param.base is -2"}));
  EXPECT_THAT(SetUpError(Log("base: 1")), Mentions({"log_param.base is 1"}));
  EXPECT_THAT(SetUpError(Clip("min: 6 max: 0")), Mentions({"clip_param.min is 6"}));
  EXPECT_THAT(SetUpError("type: 'Clip'"), Mentions({"min and max"}));
}

TEST_ON_DEVICES(PReLU, StartsAtAQuarterAndHasASlopeForEachChannel) {
  EXPECT_THAT(Forward(Prelu(""), {2, -4}), Near({2, -1}));
  EXPECT_THAT(Forward(Prelu(""), {.bottoms = {{{1, 2, 2}, {1, -1, 2, -2}}}, .parameters = {{{2}, {3, -5}}}}),
              Near({1, -3, 2, 10}));
}

TEST_ON_DEVICES(PReLU, AllPathsAgree) {
  CheckLayer(Prelu(""), {.shape = {2, 3, 5, 7}, .kink = 0});
  CheckLayer(Prelu(""), {.shape = {1, 264, 2, 3}, .kink = 0});
  CheckLayer(Prelu(""), {.shape = {3, 16}, .kink = 0});
  CheckLayer(Prelu("channel_shared: true"), {.shape = {2, 8, 3, 2}, .kink = 0});
}

TEST(PReLU, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Prelu(""), {{6}}), Mentions({"(PReLU)", "two axes"}));
  const auto net = LayerNet(Prelu(""), {.bottoms = {Filled({2, 6}, 0)}});
  net->blob("x0").Reshape({2, 17});
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"17 channels", "6"}));
}

}  // namespace
}  // namespace framework::test
