// From a prototxt to a graph: rules, splits, sharing, loss weights and mistakes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"

namespace framework::test {
namespace {

using testing::ElementsAre;

// Returns a layer that multiplies by its one parameter, which starts at 2.
std::string Doubler(const char* name, const char* bottom, const char* top, const char* fields = "") {
  return Text("layer { name: '", name, "' type: 'Scale' bottom: '", bottom, "' top: '", top, "' ", fields,
              " scale_param { num_axes: 0 filler { value: 2 } } }\n");
}

// Runs both passes with x = (1, 2), and returns the loss.
float RunOnOneTwo(Net& net) {
  SetValues(net.blob("x"), Counting({1, 2}));
  const float loss = net.Forward();
  net.Backward();
  return loss;
}

std::string X() { return InputLayer("x", {1, 2}); }
std::string BuildError(const std::string& text) {
  return ErrorOf([&] { MakeNet(text); });
}

TEST(Graph, RefusesToTrainWithSettingsThatALayerDoesNotRead) {
  const std::string text = X() + R"(
      layer { name: "leaky" type: "PReLU" bottom: "x" top: "y" relu_param { negative_slope: 0.1 } }
      layer { name: "in" type: "Input" top: "z" input_param { shape { dim: 1 } } transform_param { scale: 2 } }
      layer { name: "empty" type: "TanH" bottom: "z" top: "z" relu_param { } })";
  EXPECT_THAT(ErrorOf([&] { MakeNet(text, {.phase = caffe::TRAIN}); }),
              Mentions({"2 problems", "\"leaky\"", "relu_param has no effect", "transform_param has no effect"}));
  const LogCapture log;
  MakeNet(text, {.phase = caffe::TEST});
  EXPECT_EQ(log.Lines("has no effect on this type").size(), 2);
}

TEST(Graph, RefusesANormalizationThatALossCannotApply) {
  EXPECT_THAT(BuildError(X() + R"(layer { type: "EuclideanLoss" bottom: ["x", "x"] top: "loss"
                                          loss_param { normalization: NONE } })"),
              Mentions({"loss_param.normalization is NONE"}));
}

TEST(Graph, KeepsTheLayersWhoseRulesMatch) {
  const std::string text = "state { stage: 'file' }\n" + X() + Doubler("train", "x", "a", "include { phase: TRAIN }") +
                           Doubler("not_train", "x", "b", "exclude { phase: TRAIN }") +
                           Doubler("deep", "x", "c", "include { min_level: 2 max_level: 3 }") +
                           Doubler("both", "x", "d", "include { stage: 'file' stage: 'extra' }") +
                           Doubler("either", "x", "e", "include { not_stage: 'file' } include { min_level: 4 }");
  const auto outputs = [&text](const NetOptions& options) {
    const auto net = MakeNet(text, options);
    return BlobNames(*net, net->output_ids());
  };
  EXPECT_THAT(outputs({.phase = caffe::TRAIN}), ElementsAre("a"));
  EXPECT_THAT(outputs({.phase = caffe::TEST, .level = 3}), ElementsAre("b", "c"));
  EXPECT_THAT(outputs({.phase = caffe::TEST, .level = 4, .stages = {"extra"}}), ElementsAre("b", "d", "e"));
}

TEST(Graph, NamesSplitsAfterTheLastWriterAndSortsOutputs) {
  const auto net = MakeNet(X() + Doubler("first", "x", "h") + Doubler("second", "h", "h") + Doubler("p", "h", "z") +
                           Doubler("q", "h", "a"));
  EXPECT_THAT(LayerNames(*net), ElementsAre("x", "first", "second", "h_second_0_split", "p", "q"));
  EXPECT_THAT(net->blob_names(), ElementsAre("x", "h", "h_second_0_split_0", "h_second_0_split_1", "z", "a"));
  EXPECT_THAT(BlobNames(*net, net->input_ids()), ElementsAre("x"));
  EXPECT_THAT(BlobNames(*net, net->output_ids()), ElementsAre("a", "z"));
}

TEST(Graph, GivesALossWithoutATopOneThatIsNoOutput) {
  const auto net = MakeNet(X() + InputLayer("label", {1}) +
                           "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'x' bottom: 'label' }");
  EXPECT_TRUE(net->output_ids().empty());
  EXPECT_NEAR(net->Forward(), 0.693147, 1e-5);
}

TEST_ON_DEVICES(Graph, WeighsAnyTopIntoTheLoss) {
  // The loss is 0.5 sum(a x) + 3 sum(b a x), where a = b = 2 and sum(x) = 3.
  const auto net = MakeNet(X() + Doubler("a", "x", "h", "loss_weight: 0.5") + Doubler("b", "h", "y", "loss_weight: 3"));
  EXPECT_FLOAT_EQ(RunOnOneTwo(*net), 39);
  EXPECT_THAT(Gradients(Parameter(*net, "a/0")), Near({19.5}));
  EXPECT_THAT(Gradients(Parameter(*net, "b/0")), Near({18}));
}

TEST_ON_DEVICES(Graph, WeightedTopKeepsItsWeightWhenItGrows) {
  const auto net = MakeNet(X() + Doubler("a", "x", "y", "loss_weight: 3"));
  net->Forward();
  SetValues(net->blob("x"), Filled({5, 2}, 1));
  EXPECT_FLOAT_EQ(net->Forward(), 60);
  net->Backward();
  EXPECT_THAT(Gradients(Parameter(*net, "a/0")), Near({30}));
}

TEST_ON_DEVICES(Graph, SharedParameterGetsTheSumOfItsGradients) {
  const auto net = MakeNet(X() + Doubler("a", "x", "h", "param { name: 'w' }") +
                           Doubler("b", "h", "y", "param { name: 'w' } loss_weight: 1"));
  EXPECT_EQ(net->parameter_owner({2, 0}), (Net::ParameterId{1, 0}));
  SetValues(Parameter(*net, "a/0"), Filled({}, 5));
  EXPECT_FLOAT_EQ(RunOnOneTwo(*net), 75);  // 3 w^2
  EXPECT_THAT(Gradients(Parameter(*net, "a/0")), Near({30}));
  EXPECT_THAT(Gradients(Parameter(*net, "b/0")), Near({30}));
}

TEST_ON_DEVICES(Graph, NetsShareParametersByLayerName) {
  const std::string text = X() + Doubler("a", "x", "y", "loss_weight: 1");
  auto owner = MakeNet(text);
  const auto built_shared = MakeNet(text, {.share_parameters_with = owner.get()});
  const auto shared_later = MakeNet(text);
  EXPECT_FLOAT_EQ(RunOnOneTwo(*shared_later), 6);
  shared_later->ShareParametersWith(*owner);
  SetValues(Parameter(*owner, "a/0"), Filled({}, 5));
  owner.reset();
  EXPECT_FLOAT_EQ(RunOnOneTwo(*built_shared), 15);
  EXPECT_FLOAT_EQ(RunOnOneTwo(*shared_later), 15);
}

TEST_ON_DEVICES(Graph, ComputesOnlyTheGradientsThatAreNeeded) {
  const std::string text = X() + Doubler("below_cut", "x", "g") + Doubler("cut", "g", "h", "propagate_down: false") +
                           Doubler("frozen", "h", "y", "param { lr_mult: 0 } loss_weight: 1");
  const auto net = MakeNet(text);
  RunOnOneTwo(*net);
  EXPECT_THAT(Gradients(Parameter(*net, "frozen/0")), Near({0}));
  EXPECT_THAT(Gradients(Parameter(*net, "cut/0")), Near({12}));
  EXPECT_THAT(Gradients(Parameter(*net, "below_cut/0")), Near({0}));

  const auto forced = MakeNet("force_backward: true\n" + text);
  RunOnOneTwo(*forced);
  EXPECT_THAT(Gradients(Parameter(*forced, "frozen/0")), Near({12}));
  EXPECT_THAT(Gradients(forced->blob("x")), Near({8, 8}));
}

// Softmax's backward pass reads its top, which Caffe lets the next layer overwrite.
TEST_ON_DEVICES(Graph, InPlaceLayerSparesWhatABackwardPassReads) {
  const auto run = [](const char* middle) {
    const auto net = MakeNet(
        Text("force_backward: true\n", X(), LayerText("type: 'Softmax'", {"x"}, {middle}), Doubler("a", middle, "y")));
    SetValues(net->blob("x"), Counting({1, 2}));
    return RunPass(*net, 0);
  };
  EXPECT_TRUE(Agree(run("y"), run("p"), 1e-5));
}

TEST(Graph, SeedDecidesTheInitialWeights) {
  const std::string text =
      X() + LayerText("type: 'InnerProduct' inner_product_param { num_output: 4 weight_filler { type: 'xavier' } }",
                      {"x"}, {"y"});
  const auto weights = [&text](int seed) { return ParameterValues(*MakeNet(text, {.seed = seed})); };
  EXPECT_EQ(weights(1), weights(1));
  EXPECT_NE(weights(1), weights(2));
}

TEST(Graph, SuggestsATypeOrABlob) {
  EXPECT_THAT(BuildError(X() + "layer { name: 'act' type: 'Relu' bottom: 'x' top: 'y' }"),
              Mentions({"net.prototxt:2", "\"act\"", "Relu", "did you mean \"ReLU\""}));
  EXPECT_THAT(
      BuildError(X() + Doubler("a", "x", "stem") + "layer { name: 'act' type: 'ReLU'\n bottom: 'stemm' top: 'y' }"),
      Mentions({"net.prototxt:4", "\"act\"", "stemm", "did you mean \"stem\""}));
}

TEST(Graph, TellsSwappedLettersFromLayersOutOfOrder) {
  EXPECT_THAT(BuildError(X() + Doubler("a", "x", "data") + Doubler("b", "dtaa", "y")),
              Mentions({"did you mean \"data\""}));
  EXPECT_THAT(
      BuildError(X() + Doubler("a", "x", "conv1") + Doubler("c", "conv2", "y") + Doubler("b", "conv1", "conv2")),
      Mentions({"net.prototxt:3", "layer \"b\" does, but comes later"}));
  EXPECT_THAT(BuildError(X() + Doubler("a", "images", "y")), Mentions({"\"images\"", "Input layer"}));
}

TEST(Graph, ExplainsMistakes) {
  EXPECT_THAT(BuildError(X() + Doubler("a", "x", "twice") + Doubler("b", "x", "twice")),
              Mentions({"net.prototxt:3", "\"b\"", "twice"}));
  EXPECT_THAT(BuildError(X() + "layer { name: 'act' type: 'ReLU' top: 'y' }"), Mentions({"\"act\"", "bottom"}));
  EXPECT_THAT(BuildError(X() + Doubler("a", "x", "y", "loss_weight: 1 loss_weight: 2")),
              Mentions({"\"a\"", "loss_weight"}));
  EXPECT_THAT(BuildError(X() + Doubler("a", "x", "y", "propagate_down: true propagate_down: true")),
              Mentions({"\"a\"", "propagate_down"}));
  EXPECT_THAT(BuildError(X() + Doubler("a", "x", "y", "param {} param {}")), Mentions({"\"a\"", "param"}));
  EXPECT_THAT(BuildError(X() + Doubler("a", "x", "y", "include { phase: TRAIN } exclude { phase: TEST }")),
              Mentions({"\"a\"", "include", "exclude"}));
}

TEST(Graph, RefusesToShareUnlikeParameters) {
  const auto dense = [](const char* name, int outputs) {
    return LayerText(
        Text("name: '", name,
             "' type: 'InnerProduct' param { name: 'tied' } inner_product_param { num_output: ", outputs, " }"),
        {"x"}, {name});
  };
  EXPECT_THAT(BuildError(X() + dense("a", 11) + dense("b", 17)), Mentions({"\"b\"", "tied", "11 x 2", "17 x 2"}));
  EXPECT_THAT(BuildError(X() + Doubler("a", "x", "h", "param { name: 'tied' lr_mult: 3 }") +
                         Doubler("b", "h", "y", "param { name: 'tied' lr_mult: 7 }")),
              Mentions({"\"b\"", "lr_mult", "3", "7"}));
}

TEST(Graph, ExplainsALookUpThatFails) {
  const auto net = MakeNet(X() + Doubler("first", "x", "hidden") + Doubler("b", "hidden", "y"), {.plan = Planned()});
  EXPECT_THAT(ErrorOf([&] { net->blob("hiden"); }), Mentions({"hiden", "did you mean \"hidden\""}));
  EXPECT_THAT(ErrorOf([&] { net->blob("hidden"); }), Mentions({"hidden", "keep"}));
  EXPECT_THAT(ErrorOf([&] { net->layer("firs"); }), Mentions({"firs"}));
  EXPECT_EQ(net->FindLayer("firs"), nullptr);
}

}  // namespace
}  // namespace framework::test
