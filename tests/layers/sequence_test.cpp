// Embed, RNN, LSTM and LSTMUnit.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "framework/solver.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kEmbed[] = "type: 'Embed' embed_param { input_dim: 3 num_output: 2 }";

TEST_ON_DEVICES(Embed, LooksUpRows) {
  EXPECT_THAT(Forward(kEmbed, {.bottoms = {{{1, 3}, {2, 0, 2}}}, .parameters = {Counting({3, 2}), {{2}, {10, 20}}}}),
              ShapedNear({1, 3, 2}, {15, 26, 11, 22, 15, 26}));
}

// This demands exact equality, which atomic additions in an arbitrary order would not give.
TEST_ON_DEVICES(Embed, AddsGradientsInTheOrderOfTheBatch) {
  for (const std::int64_t count : {1, 2, 7, 64, 1001}) {
    Tensor ids = Uniform({count}, 1, 0, 3);
    const Tensor dy = Uniform({count, 2}, 2);
    Tensor expected = Filled({3, 2}, 0);
    for (std::int64_t i = 0; i < 2 * count; ++i) {
      ids.values[i / 2] = std::floor(ids.values[i / 2]);
      expected.values[2 * static_cast<std::int64_t>(ids.values[i / 2]) + i % 2] += dy.values[i];
    }
    const auto net = LayerNet(kEmbed, {.bottoms = {ids}});
    net->Forward();
    SetGradients(net->blob("y0"), dy);
    net->Backward();
    EXPECT_EQ(Gradients(Parameter(*net, "layer/0")), expected) << count;
  }
}

TEST_ON_DEVICES(Embed, AllPathsAgree) {
  CheckLayer(kEmbed, {.bottoms = {{.shape = {5, 3}, .classes = 3}}});
  CheckLayer("type: 'Embed' embed_param { input_dim: 300 num_output: 8 bias_term: false }",
             {.bottoms = {{.shape = {70}, .classes = 300}}});
}

TEST_ON_DEVICES(Embed, ExplainsMistakes) {
  EXPECT_THAT(ErrorOf([] { Forward(kEmbed, {0, 3}); }), Mentions({"(Embed)", "id 3 is outside 0..2", "input_dim"}));
  EXPECT_THAT(SetUpError("type: 'Embed' embed_param { num_output: 2 }"), Mentions({"embed_param.input_dim"}));
  EXPECT_THAT(SetUpError("type: 'Embed' embed_param { input_dim: 2 }"), Mentions({"embed_param.num_output"}));
}

std::string Recurrent(const char* type, int width, const char* fields = "") {
  return Text("type: '", type, "' recurrent_param { num_output: ", width, ' ', fields, " }");
}

// Gradients flow from the final states and into the initial states. In Caffe they do neither.
TEST_ON_DEVICES(Recurrent, AllPathsAgreeWithExposedStates) {
  for (const auto& [type, states] : {std::pair{"RNN", 1}, {"LSTM", 2}}) {
    for (const int width : {3, 8}) {
      std::vector<Bottom> bottoms = {{.shape = {3, 3, 5}, .next_shape = Shape{2, 4, 5}},
                                     {.shape = {3, 3}, .classes = 2, .next_shape = Shape{2, 4}}};
      if (width == 3) bottoms.push_back({.shape = {3, 2, 2}, .next_shape = Shape{4, 2, 2}});
      bottoms.insert(bottoms.end(), states, {.shape = {1, 3, width}, .next_shape = Shape{1, 4, width}});
      CheckLayer(Recurrent(type, width, "expose_hidden: true"), {.bottoms = bottoms, .tops = 1 + states});
    }
  }
}

// Feeds `count` time steps from `first` on. Both streams start a sequence at step 0, and then a second one at step 5
// and at step 8 respectively.
void FeedSteps(Net& net, int first, int count) {
  const Tensor x = Uniform({12, 2, 3}, 1);
  Tensor cont = Filled({12, 2}, 1);
  for (const int start : {0, 1, 10, 17}) cont.values[start] = 0;
  const auto part = [&](const Tensor& whole) {
    Tensor steps{whole.shape, {}};
    const std::int64_t size = std::ssize(whole.values) / whole.shape[0];
    steps.shape[0] = count;
    steps.values.assign(whole.values.begin() + first * size, whole.values.begin() + (first + count) * size);
    return steps;
  };
  SetValues(net.blob("x0"), part(x));
  SetValues(net.blob("x1"), part(cont));
}

std::unique_ptr<Net> TwoStreams(const char* type) {
  auto net = LayerNet(Recurrent(type, 4), {.bottoms = {Filled({1, 2, 3}, 0), Filled({1, 2}, 0)}});
  RandomizeParameters(*net, 0);
  return net;
}

// This runs enough passes of one length for a CUDA graph to be replayed, and then another length, which Caffe refuses.
TEST_ON_DEVICES(Recurrent, CarriesItsStateFromPassToPass) {
  for (const char* type : {"RNN", "LSTM"}) {
    const auto whole = TwoStreams(type);
    FeedSteps(*whole, 0, 12);
    whole->Forward();

    const auto in_pieces = TwoStreams(type);
    Tensor joined{{12, 2, 4}, {}};
    int first = 0;
    for (const int count : {1, 1, 1, 1, 1, 1, 1, 3, 2}) {
      FeedSteps(*in_pieces, std::exchange(first, first + count), count);
      in_pieces->Forward();
      const Tensor piece = Values(in_pieces->blob("y0"));
      joined.values.insert(joined.values.end(), piece.values.begin(), piece.values.end());
    }
    EXPECT_TRUE(Agree(joined, Values(whole->blob("y0")), 1e-4)) << type;
  }
}

TEST_ON_DEVICES(Recurrent, ForgetsItsStateForANewSequenceOrNumberOfStreams) {
  const auto run = [](Net& net, std::int64_t streams, float x, float cont) {
    SetValues(net.blob("x0"), Filled({1, streams, 3}, x));
    SetValues(net.blob("x1"), Filled({1, streams}, cont));
    net.Forward();
    return Values(net.blob("y0"));
  };
  for (const char* type : {"RNN", "LSTM"}) {
    const auto net = TwoStreams(type);
    run(*net, 2, std::nanf(""), 1);
    EXPECT_TRUE(Agree(run(*net, 2, 1, 0), run(*TwoStreams(type), 2, 1, 0), 1e-5)) << type;
    EXPECT_TRUE(Agree(run(*net, 1, 1, 1), run(*TwoStreams(type), 1, 1, 0), 1e-5)) << type;
  }
}

// In Caffe, the second layer's later time steps keep the weights that they started with.
TEST_ON_DEVICES(Recurrent, LayersThatShareParametersStayEqualInTraining) {
  const auto lstm = [](const char* name) {
    return LayerText(Text("name: '", name, "' param { name: 'x' } param { name: 'b' } param { name: 'h' } ",
                          Recurrent("LSTM", 4, "weight_filler { type: 'xavier' }")),
                     {"x0", "x1"}, {name});
  };
  const std::string net = InputLayer("x0", {12, 2, 3}) + InputLayer("x1", {12, 2}) + InputLayer("zero", {12, 2, 4}) +
                          lstm("a") + lstm("b") + LayerText("type: 'EuclideanLoss'", {"a", "zero"}, {"loss"});
  Solver solver(ParseSolver(Text("base_lr: 0.5 lr_policy: 'fixed' random_seed: 1 net_param {", net, "}"), "solver"));
  FeedSteps(*solver.net(), 0, 12);
  const float before = solver.net()->Forward();
  solver.Step(6);
  EXPECT_LT(solver.net()->Forward(), 0.9 * before);  // The weights have moved.
  EXPECT_TRUE(Agree(Values(solver.net()->blob("b")), Values(solver.net()->blob("a")), 1e-5));
}

TEST(Recurrent, ExplainsMistakes) {
  const std::string lstm = Recurrent("LSTM", 4);
  EXPECT_THAT(SetUpError(Recurrent("LSTM", 0), {{3, 2, 5}, {3, 2}}), Mentions({"recurrent_param.num_output"}));
  EXPECT_THAT(SetUpError(lstm, {{3}, {3}}), Mentions({"\"x0\" (3)", "T x N"}));
  EXPECT_THAT(SetUpError(lstm, {{3, 2, 5}, {2, 3}}), Mentions({"\"x1\" (2 x 3) has to be 3 x 2"}));
  EXPECT_THAT(SetUpError(lstm, {{3, 2, 5}, {3, 2}, {1, 2, 4}}), Mentions({"static input", "expose_hidden"}));
  EXPECT_THAT(SetUpError(Recurrent("RNN", 4, "expose_hidden: true"), {{3, 2, 5}, {3, 2}, {2, 4}}, 2),
              Mentions({"\"x2\" (2 x 4)", "1 x 2 x 4"}));
  const auto net = TwoStreams("RNN");
  SetValues(net->blob("x0"), Filled({1, 2, 7}, 0));
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"has 7 values", "made for 3"}));
}

constexpr char kUnit[] = "type: 'LSTMUnit'";

// The input gate is open, the forget gate is half open, the output gate is at 3/4, and the candidate is -1.
TEST_ON_DEVICES(LstmUnit, TakesTheGatesInCaffesOrder) {
  const float three = std::log(3.0F);
  const Tensor sums = {{1, 2, 4}, {100, 0, three, -100, 100, 0, three, -100}};
  const auto net = LayerNet(kUnit, {.bottoms = {Filled({1, 2, 1}, 6), sums, {{1, 2}, {1, 0}}}, .tops = 2});
  net->Forward();
  EXPECT_THAT(Values(net->blob("y0")), Near({2, -1}));
  EXPECT_THAT(Values(net->blob("y1")), Near({0.723021, -0.571196}));
}

TEST_ON_DEVICES(LstmUnit, AllPathsAgree) {
  CheckLayer(kUnit, {.bottoms = {{.shape = {1, 5, 3}, .next_shape = Shape{1, 2, 4}},
                                 {.shape = {1, 5, 12}, .next_shape = Shape{1, 2, 16}},
                                 {.shape = {1, 5}, .classes = 2, .next_shape = Shape{1, 2}}},
                     .tops = 2});
}

TEST(LstmUnit, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(kUnit, {{2, 3}, {2, 12}, {2}}, 2), Mentions({"\"x0\" (2 x 3) has to be 1 x streams x units"}));
  EXPECT_THAT(SetUpError(kUnit, {{1, 2, 3}, {1, 2, 9}, {1, 2}}, 2), Mentions({"has to be 1 x 2 x 12"}));
  EXPECT_THAT(SetUpError(kUnit, {{1, 2, 3}, {1, 2, 12}, {1, 3}}, 2), Mentions({"\"x2\" (1 x 3) has to be 1 x 2"}));
}

}  // namespace
}  // namespace framework::test
