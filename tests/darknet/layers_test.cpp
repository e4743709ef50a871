// The layers that came with Darknet's nets, as a prototxt uses them. The conformance cases check the heads' gradients.
#include "tests/support/layers.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "framework/net/internals.hpp"
#include "tests/support/files.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

using testing::HasSubstr;

TEST_ON_DEVICES(Mish, IsRightAtBothEnds) {
  EXPECT_THAT(Forward(R"(type: "Mish")", {-200, -1, 0, 1, 200}), Near({0, -0.303401, 0, 0.865098, 200}));
  CheckLayer(R"(type: "Mish")", {.shape = {2, 3, 5, 7}});
}

TEST_ON_DEVICES(Reorg, AllPathsAgree) {
  CheckLayer(R"(type: "Reorg3D" reorg_param { stride: 2 })", {.shape = {2, 8, 2, 4}});
  CheckLayer(R"(type: "Reorg3D" reorg_param { stride: 2 })", {.shape = {1, 2, 4, 6}});
  CheckLayer(R"(type: "Reorg" reorg_param { stride: 2 })", {.shape = {2, 8, 2, 4}});
}

TEST_ON_DEVICES(DepthPooling, AllPathsAgree) {
  CheckLayer(R"(type: "DepthPooling" depth_pooling_param { num_output: 8 })",
             {.shape = {1, 19, 2, 2}, .distinct = true});
  CheckLayer(R"(type: "DepthPooling" depth_pooling_param { num_output: 3 })",
             {.shape = {1, 8, 2, 3}, .distinct = true});
}

constexpr char kLooksRightAndDown[] = R"(type: "Pooling" pooling_param { kernel_size: 2 total_pad: 1 })";

TEST_ON_DEVICES(TotalPad, AllPathsAgree) { CheckLayer(kLooksRightAndDown, {.shape = {1, 8, 3, 3}, .distinct = true}); }

// For a window that is all NaN, Darknet stores the index -1, and its backward pass then writes there.
TEST_ON_DEVICES(TotalPad, KeepsWindowsOfNanInBounds) {
  const Tensor nans = Filled({1, 1, 2, 2}, std::numeric_limits<float>::quiet_NaN());
  EXPECT_THAT(Backward(kLooksRightAndDown, {.bottoms = {nans}}, {1, 1, 1, 1}), Near({0, 0, 0, 4}));
}

TEST_ON_DEVICES(Softmax, TakesGroups) {
  CheckLayer(R"(type: "Softmax" softmax_param { groups: 3 })", {.shape = {2, 2, 3, 2}});
}

TEST_ON_DEVICES(DarknetActivation, AllPathsAgree) {
  const std::vector<std::pair<const char*, float>> kinks = {{"RAMP", 0},  {"SELU", 0},  {"GELU", 0},  {"HARD_MISH", -2},
                                                            {"LOGGY", 0}, {"LHTAN", 0}, {"PLSE", -4}, {"STAIR", 0}};
  for (const auto& [function, kink] : kinks) {
    CheckLayer(Text(R"(type: "DarknetActivation" darknet_activation_param { function: )", function, '}'),
               {.bottoms = {{.shape = {1, 3, 2, 3}, .low = kink - 0.9F, .high = kink + 0.9F}}, .kink = kink});
  }
}

TEST_ON_DEVICES(NormalizeChannels, AllPathsAgree) {
  for (const char* term : {"RELU", "EXP", "EXP_BELOW_MAX"}) {
    CheckLayer(Text(R"(type: "NormalizeChannels" normalize_channels_param { term: )", term, '}'),
               {.bottoms = {{.shape = {2, 9, 1, 2}, .low = -0.5}}, .kink = 0});
  }
}

TEST_ON_DEVICES(SampleLike, AllPathsAgree) {
  CheckLayer(R"(type: "SampleLike")", {.bottoms = {{.shape = {1, 3, 5, 4}}, {.shape = {1, 8, 2, 2}, .classes = 2}}});
  CheckLayer(R"(type: "SampleLike")", {.bottoms = {{.shape = {1, 8, 2, 2}}, {.shape = {1, 5, 4, 5}, .classes = 2}}});
}

TEST_ON_DEVICES(LocalProduct, AllPathsAgree) {
  CheckLayer(R"(type: "LocalProduct" local_product_param { num_output: 3 })",
             {.bottoms = {{.shape = {2, 3, 2, 5}, .next_shape = Shape{2, 3, 4, 5}}}});
}

TEST_ON_DEVICES(CRNN, AllPathsAgree) {
  CheckLayer(R"(type: "CRNN" crnn_param { num_output: 2 num_hidden: 4 group: 2 time_steps: 2 shortcut: true })",
             {.shape = {4, 2, 3, 2}});
  CheckLayer(
      R"(type: "CRNN" crnn_param { num_output: 1 num_hidden: 2 kernel_size: 1 batch_normalize: true activation: TANH })",
      {.shape = {2, 3, 3, 3}});
}

TEST_ON_DEVICES(CentreCrop, AllPathsAgree) {
  constexpr char kCrop[] =
      R"(type: "CentreCrop" centre_crop_param { height: 3 width: 2 flip: true angle: 9 saturation: 2 })";
  CheckLayer(kCrop, {.shape = {2, 3, 5, 5}, .has_gradient = false});
  CheckLayer(kCrop, {.shape = {2, 3, 5, 5}, .phase = caffe::TEST, .has_gradient = false});
}

TEST_ON_DEVICES(CentreCrop, InterpolatesAHalfOffsetAndMovesInTraining) {
  const std::string net =
      InputLayer("x", {1, 1, 1, 3}) + LayerText(R"(type: "CentreCrop" centre_crop_param { width: 2 })", {"x"}, {"y"});
  const auto crop = [&](caffe::Phase phase) {
    const auto made = MakeNet(net, {.phase = phase});
    SetValues(made->blob("x"), {{1, 1, 1, 3}, {0, 1, 2}});
    made->Forward();
    return Values(made->blob("y")).values;
  };
  EXPECT_THAT(crop(caffe::TEST), testing::ElementsAre(0, 2));
  const std::vector<float> moved = crop(caffe::TRAIN);
  EXPECT_NE(moved[0], 0);
  EXPECT_NEAR(moved[1] - moved[0], 2, 1e-5);
}

TEST_ON_DEVICES(DropBlock, AllPathsAgree) {
  CheckLayer(R"(type: "DropBlock" drop_block_param { size: 2 probability: 0.3 })",
             {.bottoms = {{.shape = {2, 8, 3, 4}}, {.shape = {1}, .classes = 1, .next_shape = Shape{1}}}});
}

TEST_ON_DEVICES(DropBlock, ZeroesOneSquareThatGrowsWithTheImagesSeen) {
  for (const float seen : {50.F, 100.F}) {
    const Tensor y = Forward(R"(type: "DropBlock" drop_block_param { size: 4 probability: 1 full_after: 100 })",
                             {.bottoms = {Filled({1, 2, 20, 20}, 1), Filled({1}, seen)}});
    EXPECT_EQ(std::ranges::count(y.values, 0), seen == 50 ? 2 * 4 : 2 * 16);
    EXPECT_NEAR(std::accumulate(y.values.begin(), y.values.end(), 0.0), 800, 1e-2);
  }
}

TEST_ON_DEVICES(DarknetLoss, ReportsWhatDarknetPrints) {
  const auto loss = [](const char* type) {
    const Tensor predictions{{2, 1}, {0.5, 0.25}};
    return Forward(Text(R"(type: "DarknetLoss" darknet_loss_param { scale: 9 type: )", type, '}'),
                   {.bottoms = {predictions, predictions, {{2, 1}, {0, 2.25}}}})
        .values[0];
  };
  EXPECT_NEAR(loss("CROSS_ENTROPY"), std::log(4) / 2, 1e-6);
  EXPECT_NEAR(loss("SSE"), (0.25 + 4) / 2, 1e-6);
  EXPECT_NEAR(loss("SMOOTH"), (0.25 + 3) / 2, 1e-6);
}

TEST(DarknetLayers, NameTheBadField) {
  EXPECT_THAT(SetUpError(R"(type: "Reorg3D" reorg_param { stride: 2 })"), HasSubstr("reorg_param.stride is 2"));
  EXPECT_THAT(SetUpError(R"(type: "DepthPooling" depth_pooling_param { num_output: 4 })"),
              HasSubstr("num_output is 4"));
  EXPECT_THAT(SetUpError(R"(type: "Pooling" pooling_param { kernel_size: 2 total_pad: 3 })"),
              HasSubstr("total_pad is 3"));
  EXPECT_THAT(SetUpError(R"(type: "Softmax" softmax_param { groups: 2 })"), HasSubstr("groups is 2"));
  EXPECT_THAT(SetUpError(R"(type: "Yolo")"), HasSubstr("yolo_param.anchors"));
  EXPECT_THAT(SetUpError(R"(type: "Yolo" yolo_param { anchors: [1, 1] mask: 1 })"), HasSubstr("yolo_param.mask has 1"));
  EXPECT_THAT(SetUpError(R"(type: "Region" region_param { anchors: [1, 1] })"), HasSubstr("images x 25 x height"));
  EXPECT_THAT(
      SetUpError(R"(type: "RegionLoss" region_param { classes: 1 anchors: [1, 1] })", {{2, 6, 1, 1}, {1, 3, 5}}),
      HasSubstr("has to be 2 x boxes x 5"));
  EXPECT_THAT(SetUpError(R"(type: "ConvLSTM" conv_lstm_param { num_output: 2 kernel_size: 2 })"), HasSubstr("odd"));
  EXPECT_THAT(SetUpError(R"(type: "ConvLSTM" conv_lstm_param { num_output: 2 time_steps: 3 })"), HasSubstr("3 frames"));
}

// Returns the loss of one predictor whose entries are all 0. That is a centred box of half the input's size, whose
// objectness and class score are 0.5.
float YoloLoss(const char* fields, const std::vector<float>& rows) {
  const Tensor labels{{1, std::ssize(rows) / 5, 5}, rows};
  return Forward(Text(R"(type: "YoloLoss" yolo_param { classes: 1 anchors: [4, 4] )", fields, '}'),
                 {.bottoms = {Filled({1, 6, 1, 1}, 0), labels, Filled({1, 1, 8, 8}, 0)}})
      .values[0];
}

TEST_ON_DEVICES(YoloLoss, ReportsWhatDarknetPrints) {
  const std::vector<float> half_as_high = {0.5, 0.5, 0.5, 0.25, 0};
  const float height = 0.75F * (2 - 0.125F) * std::log(0.5F);
  EXPECT_NEAR(YoloLoss("delta_normalizer: 9", half_as_high), height * height + 0.25 + 0.25, 1e-5);
  EXPECT_NEAR(YoloLoss("iou_loss: CIOU reported_share: 0.5", half_as_high), (0.25 + 0.25 + 0.75 * 0.5) / 2, 1e-5);
}

TEST_ON_DEVICES(YoloLoss, SkipsRowsThatAreNoBoxes) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(YoloLoss("", {0.5, 0.5, 0, 0.2, 0, 0.5, 0.5, 0.2, 0.2, 7, 0.5, 0.5, 0.2, 0.2, kNan, 0, 0, 1, 1, 0}), 0.25);
}

std::string Lstm(const char* fields, const Shape& shape) {
  return "force_backward: true\n" + InputLayer("x", shape) +
         LayerText(Text(R"(type: "ConvLSTM" conv_lstm_param { )", fields, '}'), {"x"}, {"y"});
}

// The state that a pass starts from counts as a constant, so each trial first repeats the previous pass with the
// unperturbed values.
TEST(ConvLSTM, HasTheGradientsOfFiniteDifferences) {
  for (const char* fields : {"num_output: 2 time_steps: 3 peephole: true activation: MISH group: 2",
                             "num_output: 2 time_steps: 3 peephole: true batch_normalize: true activation: TANH",
                             "num_output: 1 time_steps: 2 batch_normalize: true use_global_stats: true dilation: 2"}) {
    const auto net = MakeNet(Lstm(fields, {6, 2, 3, 3}));
    RandomizeParameters(*net, 1);
    SetValues(net->blob("x"), Uniform({6, 2, 3, 3}, 2));
    const Tensor weights = Uniform(net->blob("y").shape(), 3);
    const auto objective = [&](Blob& blob, std::int64_t i, float shift) {
      net->ResetState();
      net->Forward();
      const float value = std::exchange(blob.mutable_values()[i], blob.values()[i] + shift);
      net->Forward();
      blob.mutable_values()[i] = value;
      return std::inner_product(weights.values.begin(), weights.values.end(), net->blob("y").cpu_data(), 0.0);
    };
    objective(net->blob("x"), 0, 0);
    SetGradients(net->blob("y"), weights);
    net->Backward();

    Layer& layer = net->layer("layer");
    Blobs blobs = {&net->blob("x")};
    for (int i = 0; i < std::ssize(layer.blobs()); ++i) {
      if (layer.param_propagate_down(i)) blobs.push_back(layer.blobs()[i].get());
    }
    for (Blob* blob : blobs) {
      constexpr float kStep = 2e-3F;
      for (std::int64_t i = 0; i < blob->count(); i += 1 + blob->count() / 12) {
        const double slope = (objective(*blob, i, kStep) - objective(*blob, i, -kStep)) / (2 * kStep);
        EXPECT_NEAR(blob->gradients()[i], slope, 5e-3 * std::max(std::abs(slope), 1.0))
            << fields << ToString(blob->shape());
      }
    }
  }
}

TEST_ON_DEVICES(ConvLSTM, RemembersUntilItIsReset) {
  const auto net = MakeNet(Lstm("num_output: 2", {1, 2, 3, 3}), {.plan = Planned()});
  SetValues(net->blob("x"), Uniform({1, 2, 3, 3}, 2));
  net->Forward();
  const Tensor first = Values(net->blob("y"));
  for (int pass = 0; pass < 4; ++pass) net->Forward();
  EXPECT_FALSE(Agree(Values(net->blob("y")), first, 0.05));
  net->ResetState();
  net->Forward();
  EXPECT_TRUE(Agree(Values(net->blob("y")), first, 1e-5));
}

TEST_ON_GPU(ConvLSTM, MatchesTheCpu) {
  const std::string net = Lstm("num_output: 8 peephole: true batch_normalize: true activation: SWISH", {2, 8, 5, 6});
  EXPECT_TRUE(MatchesReference(net, {.plan = Planned(), .tolerance = 1e-3}));
  EXPECT_TRUE(MatchesReference(net, {.plan = Planned(Precision::kBf16), .tolerance = 3e-2}));
}

// This net has several frames and every kind of section that the PAN-LSTM detector has. It trains for long enough to be
// captured as a CUDA graph.
TEST_ON_GPU(ConvLSTM, TrainsInAGraphOnTensorCores) {
  const std::string stem = SourceDir() / "tests/conformance/darknet/lstm/mini_pan_lstm_training";
  const auto run = [&](const PlanOptions& plan) {
    Net net(stem + ".cfg", {.phase = caffe::TRAIN, .plan = plan});
    net.LoadWeights(stem + ".weights");
    Tensor losses{{5}, {}};
    for (int pass = 0; pass < 5; ++pass) {
      SetValues(net.blob("data"), Uniform(net.blob("data").shape(), pass, 0, 1));
      losses.values.push_back(net.Forward());
      net.Backward();
    }
    EXPECT_EQ(ExecutorOf(net).graphs_replayed() > 0, CurrentDevice() == Device::kGpu);
    return losses;
  };
  const Tensor in_tf32 = run(Planned(Precision::kTf32));
  const Tensor in_bf16 = run(Planned(Precision::kBf16));
  const OnCpu on_cpu;
  EXPECT_TRUE(Agree(in_tf32, run(Unplanned()), 0.01));
  EXPECT_TRUE(Agree(in_bf16, run(Unplanned()), 0.05));
}

}  // namespace
}  // namespace framework::test
