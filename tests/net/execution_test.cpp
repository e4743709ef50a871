// Running a net: partial passes, reshaping, custom layers, and what callers do between passes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/net/internals.hpp"
#include "framework/net/score.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

constexpr int kPassesUntilReplay = 5;

// Computes y = a x^2 as a user would first write it: on the CPU only, and without any traits.
class TestSquareLayer final : public Layer {
 public:
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { AddParameter({1}); }
  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const float a = blobs()[0]->cpu_data()[0];
    const float* x = bottom[0]->cpu_data();
    float* y = top[0]->mutable_cpu_data();
    for (std::int64_t i = 0; i < top[0]->count(); ++i) y[i] = a * x[i] * x[i];
  }

  void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override {
    const float a = blobs()[0]->cpu_data()[0];
    const float* x = bottom[0]->cpu_data();
    const float* dy = top[0]->cpu_diff();
    for (std::int64_t i = 0; i < top[0]->count(); ++i) {
      if (propagate_down[0]) bottom[0]->mutable_cpu_diff()[i] = 2 * a * x[i] * dy[i];
      if (param_propagate_down(0)) blobs()[0]->mutable_cpu_diff()[0] += x[i] * x[i] * dy[i];
    }
  }
};
REGISTER_LAYER("TestSquare", TestSquareLayer);

// This net computes y = w x over 8 channels, and then z = 3 y. Every entry of w starts at 1.
std::string Linear() {
  return "force_backward: true\n" + InputLayer("x", {1, 8, 1, 2}) + R"(
      layer { name: "conv" type: "Convolution" bottom: "x" top: "y"
              convolution_param { num_output: 8 kernel_size: 1 bias_term: false weight_filler { value: 1 } } }
      layer { name: "triple" type: "Scale" bottom: "y" top: "z" scale_param { filler { value: 3 } } })";
}

std::string Classifier() {
  return InputLayer("x", {3, 3, 5, 4}) + InputLayer("label", {3}) + R"(
      layer { name: "conv" type: "Convolution" bottom: "x" top: "h" convolution_param { num_output: 8 kernel_size: 3 } }
      layer { name: "norm" type: "BatchNorm" bottom: "h" top: "h" }
      layer { name: "scale" type: "Scale" bottom: "h" top: "h" scale_param { bias_term: true } }
      layer { name: "relu" type: "ReLU" bottom: "h" top: "h" }
      layer { name: "drop" type: "Dropout" bottom: "h" top: "d" }
      layer { name: "dense" type: "InnerProduct" bottom: "d" top: "scores" inner_product_param { num_output: 4 } }
      layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" })";
}

std::unique_ptr<Net> ReadyClassifier(const PlanOptions& plan = {}) {
  auto net = MakeNet(Classifier(), {.plan = plan});
  RandomizeParameters(*net, 0);
  SetValues(net->blob("x"), Uniform({3, 3, 5, 4}, 0));
  SetValues(net->blob("label"), Counting({3}));
  return net;
}

testing::Matcher<const Tensor&> AllAre(float value) { return Near(std::vector<float>(16, value)); }

TEST_ON_DEVICES(CustomLayer, AllPathsAgree) { CheckLayer("type: 'TestSquare'", {.shape = {2, 3, 2, 5}}); }

TEST_ON_DEVICES(CustomLayer, WorksBetweenPlannedLayers) {
  const std::string text = Linear() + R"(
      layer { name: "square" type: "TestSquare" bottom: "z" top: "z" }
      layer { name: "last" type: "Convolution" bottom: "z" top: "out" convolution_param { num_output: 8 kernel_size: 1 } })";
  EXPECT_TRUE(MatchesReference(text, {.plan = Planned()}));
  EXPECT_TRUE(MatchesReference(text, {.plan = Planned(Precision::kBf16), .tolerance = 0.05}));
}

TEST_ON_DEVICES(Execution, PartialPassesAddUpToWholeOnes) {
  const auto whole = ReadyClassifier();
  const float loss = whole->Forward();
  whole->Backward();

  const auto parts = ReadyClassifier();
  const int last = static_cast<int>(parts->layers().size()) - 1;
  EXPECT_EQ(parts->ForwardFromTo(0, 3), 0);  // Stops between two layers that a whole pass fuses.
  parts->Seek(0);                            // Each call counts as a pass, and would draw a new dropout mask.
  EXPECT_NEAR(parts->ForwardFromTo(4, last), loss, 1e-5);
  parts->BackwardFromTo(last, 4);
  parts->BackwardFromTo(3, 0);
  EXPECT_TRUE(Agree(Gradients(Parameter(*parts, "conv/0")), Gradients(Parameter(*whole, "conv/0")), 1e-4));
}

TEST_ON_DEVICES(Execution, PartialPassStartsFromAnEditedBlob) {
  const auto net = MakeNet(Linear());
  for (int pass = 0; pass < kPassesUntilReplay; ++pass) net->Forward();
  SetValues(net->blob("y"), Filled({1, 8, 1, 2}, 5));
  net->ForwardFromTo(2, 2);
  EXPECT_THAT(Values(net->blob("z")), AllAre(15));
  net->Forward();
  EXPECT_THAT(Values(net->blob("z")), AllAre(0));
}

TEST(Execution, ExplainsAPartialPassThatCannotRun) {
  EXPECT_THAT(ErrorOf([] { MakeNet(Linear())->ForwardFromTo(0, 17); }), Mentions({"17"}));
  EXPECT_THAT(ErrorOf([] { MakeNet(Linear(), {.plan = Planned()})->ForwardFromTo(2, 2); }), Mentions({"keep"}));
}

TEST_ON_DEVICES(Execution, ReshapePropagatesWithoutComputing) {
  const auto net = MakeNet(Linear());
  SetValues(net->blob("x"), Filled({4, 8, 3, 2}, 1));
  net->Reshape();
  EXPECT_EQ(Values(net->blob("z")), Filled({4, 8, 3, 2}, 0));
  EXPECT_EQ(net->passes(), 0);
}

TEST_ON_DEVICES(Execution, RecoversFromAShapeThatDoesNotFit) {
  const auto net = ReadyClassifier(Planned());
  const float loss = net->Forward();
  net->blob("x").Reshape({3, 3, 9, 9});
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"\"dense\""}));
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"\"dense\""}));
  SetValues(net->blob("x"), Uniform({3, 3, 5, 4}, 0));
  net->Seek(0);
  EXPECT_NEAR(net->Forward(), loss, 1e-5);
}

TEST_ON_DEVICES(Execution, RecoversFromABadLabel) {
  const auto net = ReadyClassifier(Planned());
  const float loss = net->Forward();
  for (int pass = 0; pass < kPassesUntilReplay; ++pass) net->Forward();
  SetValues(net->blob("label"), {{3}, {1, 1e9, 3}});
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"net.prototxt:10", "\"loss\"", "label"}));
  SetValues(net->blob("label"), Counting({3}));
  net->Seek(0);
  EXPECT_NEAR(net->Forward(), loss, 1e-5);
}

// In bf16 the convolution reads copies of its input and weights, which must follow every write.
TEST_ON_DEVICES(Execution, SeesWritesBetweenReplayedPasses) {
  for (const Precision precision : {Precision::kFp32, Precision::kBf16}) {
    const auto net = MakeNet(Linear(), {.plan = Planned(precision)});
    float weight = 1;
    for (int pass = 1; pass <= 2 * kPassesUntilReplay; ++pass) {
      const auto input = static_cast<float>(pass);
      SetValues(net->blob("x"), Filled({1, 8, 1, 2}, input));
      if (pass % 3 == 0) SetValues(Parameter(*net, "conv/0"), Filled({8, 8, 1, 1}, ++weight));
      net->Forward();
      EXPECT_THAT(Values(net->blob("z")), AllAre(24 * weight * input)) << "pass " << pass;
      SetGradients(net->blob("z"), Filled({1, 8, 1, 2}, input));
      net->Backward();
      EXPECT_THAT(Gradients(net->blob("x")), AllAre(24 * weight * input)) << "pass " << pass;
    }
  }
}

TEST_ON_DEVICES(Execution, ViewsTakenOnceStayLive) {
  for (const Precision precision : {Precision::kFp32, Precision::kBf16}) {
    auto net = MakeNet(Linear(), {.plan = {.precision = precision}});
    const std::shared_ptr<float> x = net->blob("x").data_buffer()->View();
    const std::shared_ptr<float> w = Parameter(*net, "conv/0").data_buffer()->View();
    const std::shared_ptr<float> z = net->blob("z").data_buffer()->View();
    for (int pass = 1; pass <= kPassesUntilReplay + 1; ++pass) {
      *x = static_cast<float>(pass);
      *w = static_cast<float>(pass + 1);
      net->Forward();
      EXPECT_EQ(*z, 3 * pass * (pass + 1));
    }
    net.reset();
    EXPECT_EQ(*z, 3 * 6 * 7);
  }
}

TEST_ON_DEVICES(Execution, PlanCanChangeBetweenPasses) {
  const auto net = ReadyClassifier();
  const auto reference = ReadyClassifier(Unplanned());
  for (const PlanOptions& plan : {Planned(), Unplanned(), PlanOptions{}, Planned()}) {
    net->SetPlanOptions(plan);
    EXPECT_TRUE(Agree(RunPass(*net, 0), RunPass(*reference, 0), 2e-4, 0.1));
  }
}

// Every other test would still pass if nothing were ever captured.
TEST_ON_GPU(Execution, ReplaysBothPassesFromGraphs) {
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kBf16}) {
    const auto net = ReadyClassifier(Planned(precision));
    for (int pass = 0; pass < kPassesUntilReplay; ++pass) RunPass(*net, pass);
    const std::int64_t before = ExecutorOf(*net).graphs_replayed();
    RunPass(*net, 0);
    EXPECT_GE(ExecutorOf(*net).graphs_replayed() - before, 2) << ToString(precision);
  }
}

TEST_ON_GPU(Execution, DeviceCanChangeBetweenPasses) {
  const auto net = ReadyClassifier(Planned());
  const auto reference = ReadyClassifier(Unplanned());
  for (const char device : std::string("GGGGGCGCCGGGG")) {
    device == 'G' ? UseGpu(0) : UseCpu();
    const Tensors actual = RunPass(*net, 0);
    UseCpu();
    ASSERT_TRUE(Agree(actual, RunPass(*reference, 0), 2e-4, 0.1)) << "pass " << net->passes();
  }
}

TEST_ON_DEVICES(Execution, DebugInfoLogsEveryLayer) {
  const auto net = ReadyClassifier();
  net->set_debug_info(true);
  const LogCapture log;
  RunPass(*net, 0);
  EXPECT_THAT(log.Lines("[Forward] Layer norm, top blob h data: "), testing::SizeIs(1));
  EXPECT_THAT(log.Lines("[Backward] Layer dense, param blob 0 diff: "), testing::SizeIs(1));
}

TEST(Score, WeighsBatchesAndFollowsOutputsThatChangeSize) {
  const auto net = MakeNet(InputLayer("x", {2}) + LayerText("type: 'ReLU' loss_weight: 2", {"x"}, {"y"}));
  MeanScore score;
  SetValues(net->blob("x"), {{2}, {1, 7}});
  score.AddBatch(*net, 3);
  SetValues(net->blob("x"), {{1}, {5}});
  score.AddBatch(*net, 1);

  EXPECT_FLOAT_EQ(score.loss(), (3 * 16 + 10) / 4.0F);
  ASSERT_THAT(score.Summarize(), testing::SizeIs(2));
  EXPECT_EQ(ToString(score.Summarize()[0]), "y = 2 (* 2 = 4 loss)");
  EXPECT_EQ(ToString(score.Summarize()[1]), "y = 7 (* 2 = 14 loss)");
}

}  // namespace
}  // namespace framework::test
