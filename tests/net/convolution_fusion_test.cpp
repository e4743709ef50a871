// Compares a convolution and the layers after it when fused with the same layers when run one by one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "framework/compute/convolution/convolver.hpp"
#include "framework/compute/convolution/space_to_depth.hpp"
#include "framework/kit/workspace.hpp"
#include "framework/net/inspect/cost.hpp"
#include "framework/net/internals.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

using testing::Contains;

struct ConvolutionBlock {
  const char* convolution = "kernel_size: 3 pad: 1";
  bool batch_norm = false;
  bool scale = false;
  bool eltwise = false;
  const char* relu = "";  // The ReLU's fields, or null for a block without a ReLU.
};

std::string NetText(const ConvolutionBlock& block, const Shape& shape, int outputs) {
  const std::string convolution =
      Text("type: 'Convolution' convolution_param { num_output: ", outputs, ' ', block.convolution, " }");
  std::string text = "force_backward: true\n" + InputLayer("x", shape);
  if (block.eltwise) text += LayerText("name: 'other' " + convolution, {"x"}, {"other"});
  text += LayerText("name: 'conv' " + convolution, {"x"}, {"y"});
  if (block.batch_norm) text += LayerText("name: 'norm' type: 'BatchNorm'", {"y"}, {"y"});
  if (block.scale) text += LayerText("name: 'scale' type: 'Scale' scale_param { bias_term: true }", {"y"}, {"y"});
  const std::string result = block.eltwise ? "sum" : "y";
  if (block.eltwise) {
    text += FormatLayer("other", "residual") + LayerText("name: 'sum' type: 'Eltwise'", {"residual", "y"}, {result});
  }
  if (block.relu != nullptr) text += LayerText(Text("name: 'relu' type: 'ReLU' ", block.relu), {result}, {result});
  return text + FormatLayer(result, "out");
}

PlanOptions ForwardOnly(PlanOptions plan) {
  plan.forward_only = true;
  return plan;
}

void CheckInEveryPrecision(const ConvolutionBlock& block, const Shape& shape, int outputs, bool forward_only) {
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kBf16, Precision::kFp16}) {
    const double tolerance = precision == Precision::kBf16 ? 2e-2 : precision == Precision::kFp32 ? 2e-4 : 4e-3;
    EXPECT_TRUE(MatchesReference(NetText(block, shape, outputs),
                                 {.phase = forward_only ? caffe::TEST : caffe::TRAIN,
                                  .plan = forward_only ? ForwardOnly(Planned(precision)) : Planned(precision),
                                  .tolerance = tolerance}));
  }
}

std::vector<std::string> StepNames(Net& net) {
  std::vector<std::string> names;
  for (const StepTime& step : net.TimeSteps(1)) names.push_back(step.name);
  return names;
}

TEST_ON_DEVICES(ConvolutionFusion, MatchesInTraining) {
  CheckInEveryPrecision({}, {2, 5, 7, 3}, 7, false);
  CheckInEveryPrecision({}, {2, 8, 5, 3}, 16, false);
  CheckInEveryPrecision({.convolution = "kernel_size: 1 bias_term: false"}, {2, 8, 5, 3}, 8, false);
  CheckInEveryPrecision({.relu = "relu_param { negative_slope: 0.25 }"}, {2, 8, 5, 3}, 8, false);
  CheckInEveryPrecision({.relu = "relu_param { negative_slope: -0.5 }"}, {2, 8, 5, 3}, 8, false);
  CheckInEveryPrecision({.convolution = "kernel_size: 3 group: 8"}, {2, 8, 5, 4}, 8, false);
}

TEST_ON_DEVICES(ConvolutionFusion, MatchesInInference) {
  for (const int channels : {5, 8}) {
    for (int bits = 0; bits < 8; ++bits) {
      const bool normalizes = (bits & 1) != 0;
      const ConvolutionBlock block{.batch_norm = normalizes,
                                   .scale = normalizes && channels == 8,
                                   .eltwise = (bits & 2) != 0,
                                   .relu = (bits & 4) != 0 ? "" : nullptr};
      CheckInEveryPrecision(block, {2, channels, 5, 3}, channels, true);
    }
  }
}

TEST_ON_DEVICES(ConvolutionFusion, AddsAResidualAfterTheActivation) {
  for (const char* convolution : {"kernel_size: 1", "kernel_size: 3 pad: 1 group: 8"}) {
    const std::string text = NetText({.convolution = convolution, .batch_norm = true}, {2, 8, 5, 3}, 8);
    const std::string before_output = text.substr(0, text.find(FormatLayer("y", "out")));
    const std::string with_sum = before_output + FormatLayer("x", "residual") +
                                 LayerText("name: 'sum' type: 'Eltwise'", {"y", "residual"}, {"sum"});
    const PlanOptions plan = ForwardOnly(Planned(Precision::kBf16));
    EXPECT_TRUE(MatchesReference(with_sum, {.phase = caffe::TEST, .plan = plan, .tolerance = 2e-2}));
    EXPECT_THAT(StepNames(*MakeNet(with_sum, {.phase = caffe::TEST, .plan = plan})),
                Contains("conv + norm + relu + sum"));
  }
}

// The convolution is large enough for the methods, and cuDNN's engines, to be timed against each other.
TEST_ON_GPU(ConvolutionFusion, MatchesWithTimedEngines) {
  CheckInEveryPrecision({.batch_norm = true, .scale = true, .eltwise = true}, {2, 48, 17, 15}, 64, true);
  CheckInEveryPrecision({.relu = nullptr}, {2, 48, 17, 15}, 64, false);
}

TEST_ON_DEVICES(ConvolutionFusion, MatchesOnPackedImages) {
  for (const char* convolution :
       {"kernel_size: 7 stride: 2 pad: 3", "kernel_size: 3 pad: 1", "kernel_size: 5 stride: 4"}) {
    CheckInEveryPrecision({.convolution = convolution, .relu = nullptr}, {2, 3, 13, 10}, 8, false);
    CheckInEveryPrecision({.convolution = convolution, .batch_norm = true}, {2, 3, 13, 10}, 8, true);
  }
}

TEST_ON_DEVICES(ConvolutionFusion, FoldsOnlyWithoutABackwardPass) {
  const std::string text = NetText({.batch_norm = true, .scale = true, .eltwise = true}, {2, 8, 3, 3}, 8);
  const auto net = MakeNet(text, {.phase = caffe::TEST, .plan = ForwardOnly(Planned())});
  EXPECT_THAT(StepNames(*net), Contains("conv + norm + scale + sum + relu"));
  net->SetPlanOptions(Planned());
  EXPECT_THAT(StepNames(*net), Contains("conv"));
}

TEST_ON_DEVICES(ConvolutionFusion, FoldsAgainWhenAParameterChanges) {
  const std::string text = NetText({.batch_norm = true, .scale = true}, {2, 8, 3, 3}, 8);
  for (const Precision precision : {Precision::kFp32, Precision::kBf16}) {
    const auto net = MakeNet(text, {.phase = caffe::TEST, .plan = ForwardOnly(Planned(precision))});
    const auto reference = MakeNet(text, {.phase = caffe::TEST, .plan = Unplanned()});
    for (Net* each : {net.get(), reference.get()}) {
      RandomizeParameters(*each, 1);
      SetValues(each->blob("x"), Uniform({2, 8, 3, 3}, 1));
      for (int pass = 0; pass < 4; ++pass) each->Forward();  // The last pass replays a CUDA graph.
    }
    for (const std::string& name : ParameterNames(*net)) {
      for (Net* each : {net.get(), reference.get()}) {
        for (float& value : Parameter(*each, name).mutable_values()) value *= 1.5F;
        each->Forward();
      }
      EXPECT_TRUE(Agree(Values(net->blob("out")), Values(reference->blob("out")), 2e-2)) << name;
    }
  }
}

// Each dense filter is zero except in its own channel.
TEST_ON_DEVICES(Depthwise, MatchesADenseConvolution) {
  for (const char* window :
       {"kernel_size: 3 pad: 1", "kernel_size: 3 pad: 3", "kernel_size: 3 stride: 2", "kernel_size: 3 stride: 2 pad: 1",
        "kernel_size: 3 stride_h: 3 stride_w: 2 pad: 2", "kernel_size: 3 stride_h: 2 stride_w: 1",
        "kernel_h: 5 kernel_w: 2 stride: 3 pad: 2", "kernel_size: 4 dilation: 2 pad: 3", "kernel_size: 5 pad: 2",
        "kernel_size: 5 stride: 2 pad: 1", "kernel_size: 5 stride: 2 pad: 4"}) {
    const auto make = [window](int group) {
      auto net = MakeNet(NetText({.convolution = Text(window, " group: ", group).c_str()}, {2, 3, 7, 6}, 3));
      RandomizeParameters(*net, 1);
      SetValues(net->blob("x"), Uniform({2, 3, 7, 6}, 1));
      return net;
    };
    const auto depthwise = make(3);
    const auto dense = make(1);
    const Tensor filters = Values(Parameter(*depthwise, "conv/0"));
    const std::size_t taps = filters.values.size() / 3;
    const auto in_dense = [taps](std::size_t i) { return i / taps * 4 * taps + i % taps; };
    const auto weights = Parameter(*dense, "conv/0").mutable_values();
    std::ranges::fill(weights, 0.F);
    for (std::size_t i = 0; i < filters.values.size(); ++i) weights[in_dense(i)] = filters.values[i];

    Tensors expected = RunPass(*dense, 0);
    Tensor gradient = filters;
    for (std::size_t i = 0; i < filters.values.size(); ++i) {
      gradient.values[i] = expected["parameter_gradient conv/0"].values[in_dense(i)];
    }
    expected["parameter conv/0"] = filters;
    expected["parameter_gradient conv/0"] = gradient;
    EXPECT_TRUE(Agree(RunPass(*depthwise, 0), expected, 1e-4)) << window;
  }
}

TEST_ON_DEVICES(Depthwise, MatchesInEveryFormat) {
  for (const int channels : {3, 6, 16}) {
    for (const char* window : {"kernel_size: 3 pad: 1", "kernel_size: 3 stride: 2 pad: 1", "kernel_size: 5 pad: 1",
                               "kernel_size: 5 stride: 2 pad: 2", "kernel_size: 4 pad: 2"}) {
      const std::string fields = Text(window, " group: ", channels);
      CheckInEveryPrecision({.convolution = fields.c_str(), .relu = nullptr}, {3, channels, 9, 7}, channels, false);
      CheckInEveryPrecision({.convolution = fields.c_str(), .batch_norm = true, .eltwise = true}, {1, channels, 9, 7},
                            channels, true);
    }
  }
}

TEST_ON_DEVICES(SpaceToDepth, GivesTheSameSums) {
  using Axis = ConvolutionGeometry::Axis;
  const auto axis = [](std::int64_t in, std::int64_t kernel, std::int64_t stride, std::int64_t pad) {
    return Axis{.in = in, .out = (in + 2 * pad - kernel) / stride + 1, .kernel = kernel, .stride = stride, .pad = pad};
  };
  const std::vector<std::array<Axis, 2>> windows = {
      {axis(13, 7, 2, 3), axis(10, 7, 2, 3)}, {axis(6, 7, 2, 3), axis(16, 7, 2, 3)},
      {axis(4, 3, 1, 1), axis(16, 3, 1, 1)},  {axis(5, 3, 2, 0), axis(14, 3, 2, 0)},
      {axis(5, 3, 1, 1), axis(4, 1, 1, 0)},   {axis(14, 5, 4, 0), axis(9, 3, 3, 2)}};
  for (const auto& [rows, columns] : windows) {
    const ConvolutionGeometry geometry{
        .batch = 2, .in_channels = 3, .out_channels = 4, .num_axes = 2, .axis = {rows, columns}};
    ASSERT_TRUE(SuitsSpaceToDepth(geometry));
    const auto run = [&](bool packed) {
      Workspace workspace;
      const Format y_format{.layout = packed ? Layout::kChannelsLast : Layout::kPlain};
      const ConvolutionProblem problem{CurrentDevice(), geometry, Format{}, y_format, false, &workspace};
      Blob x;
      Blob weights;
      Blob y({2, 4, geometry.axis[0].out, geometry.axis[1].out});
      SetValues(x, Uniform({2, 3, geometry.axis[0].in, geometry.axis[1].in}, 1));
      SetValues(weights, Uniform({4, 3, geometry.axis[0].kernel, geometry.axis[1].kernel}, 2));
      SetGradients(weights, Uniform(weights.shape(), 3));
      SetGradients(y, Uniform(y.shape(), 4));
      y.data_buffer()->SetFormat(problem.device, y_format);
      y.diff_buffer()->SetFormat(problem.device, y_format);
      Blob bias;
      SetValues(bias, Uniform({4}, 5));
      Convolver convolver;
      convolver.Forward(problem, *x.data_buffer(), weights, {.bias = &bias}, *y.data_buffer());
      convolver.Backward(problem, workspace, x, /*propagate_down=*/true, {&weights, /*learns=*/true}, y);
      return Tensors{
          {"output y", Values(y)}, {"input_gradient x", Gradients(x)}, {"parameter_gradient w", Gradients(weights)}};
    };
    EXPECT_TRUE(Agree(run(true), run(false), 1e-4));
  }
}

TEST(Cost, CountsAFusedConvolution) {
  const auto net = MakeNet(NetText({}, {2, 5, 7, 3}, 4), {.plan = Planned()});
  const Plan& plan = ExecutorOf(*net).PlanFor(CurrentDevice());
  const Step& step = *std::ranges::find_if(plan.steps, [](const Step& each) { return !each.parts.empty(); });
  constexpr double kX = 2 * 5 * 21;
  constexpr double kY = 2 * 4 * 21;
  constexpr double kParameters = 4 * 5 * 9 + 4;
  EXPECT_EQ(ForwardCost(plan, step).bytes, 4 * (kX + kY + kParameters));
  EXPECT_EQ(ForwardCost(plan, step).operations, 2 * kY * 5 * 9);
  EXPECT_EQ(BackwardCost(plan, step).bytes, 8 * (kX + kY + kParameters));
  EXPECT_EQ(BackwardCost(plan, step).operations, 4 * kY * 5 * 9);
}

}  // namespace
}  // namespace framework::test
