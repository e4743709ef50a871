// Compares BatchNorm and its neighbours when fused with the same layers when run one by one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tests/support/layers.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

using testing::Contains;
using testing::IsSupersetOf;

struct Block {
  bool eltwise = false;
  bool relu = false;
  bool split = false;
  bool residual_first = false;
  const char* batch_norm = "";
  const char* scale = "scale_param { bias_term: true }";
  const char* relu_fields = "";
  const char* eltwise_fields = "";
  const char* pooling = nullptr;
};

std::string Line(const char* name, const char* type, const char* fields, const std::vector<std::string>& bottoms,
                 const std::string& top) {
  return LayerText(Text("name: '", name, "' type: '", type, "' ", fields), bottoms, {top});
}

std::string NetText(const Block& block, const Shape& shape) {
  std::string text = "force_backward: true\n" + InputLayer("x", shape) + FormatLayer("x", "main");
  if (block.eltwise) text += InputLayer("r", shape) + FormatLayer("r", "residual");
  text += Line("norm", "BatchNorm", block.batch_norm, {"main"}, "main");
  text += Line("scale", "Scale", block.scale, {"main"}, "main");
  const std::string result = block.eltwise ? "sum" : "main";
  if (block.eltwise) {
    std::vector<std::string> terms = {"main", "residual"};
    if (block.residual_first) std::ranges::reverse(terms);
    text += Line("sum", "Eltwise", block.eltwise_fields, terms, result);
  }
  if (block.relu) text += Line("relu", "ReLU", block.relu_fields, {result}, result);
  if (block.pooling != nullptr) text += Line("pool", "Pooling", block.pooling, {result}, "pooled");
  const std::string last = block.pooling != nullptr ? "pooled" : result;
  return text + FormatLayer(last, "first") + (block.split ? FormatLayer(last, "second") : "");
}

std::vector<std::vector<std::string>> Steps(Net& net) {
  std::vector<std::vector<std::string>> steps;
  for (const StepTime& step : net.TimeSteps(1)) {
    steps.emplace_back();
    for (const int layer : step.layers) steps.back().push_back(net.layers()[layer]->name());
  }
  return steps;
}

void CheckInEveryPrecision(const Block& block, const Shape& shape, caffe::Phase phase = caffe::TRAIN) {
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kBf16}) {
    // tf32 changes only the layout here. In bf16, the fused kernel rounds nothing before its ReLU.
    EXPECT_TRUE(MatchesReference(
        NetText(block, shape),
        {.phase = phase, .plan = Planned(precision), .tolerance = precision == Precision::kBf16 ? 2e-2 : 2e-4}));
  }
}

void CheckEveryCombination(const Shape& shape) {
  for (int bits = 0; bits < 8; ++bits) {
    CheckInEveryPrecision({.eltwise = (bits & 1) != 0, .relu = (bits & 2) != 0, .split = (bits & 4) != 0}, shape);
  }
}

TEST_ON_DEVICES(Fusion, MatchesOnOddChannels) { CheckEveryCombination({3, 5, 7, 3}); }
TEST_ON_DEVICES(Fusion, MatchesOnAlignedChannels) { CheckEveryCombination({2, 24, 5, 7}); }
// The random scales have both signs. Rounding to 16 bits would make ties, which either cell may win.
TEST_ON_DEVICES(Fusion, MatchesWithAPoolingThatComesFirst) {
  for (const char* pooling :
       {"pooling_param { kernel_size: 3 stride: 2 }", "pooling_param { kernel_size: 3 stride: 2 pad: 1 }",
        "pooling_param { kernel_size: 2 stride: 2 round_mode: FLOOR }",
        "pooling_param { kernel_size: 2 stride: 2 pad: 1 }"}) {
    for (const Shape& shape : {Shape{3, 5, 7, 4}, Shape{2, 11, 6, 3}, Shape{2, 24, 5, 7}}) {
      for (const Block& block :
           {Block{.relu = true, .split = true, .pooling = pooling}, Block{.pooling = pooling},
            Block{.relu = true, .relu_fields = "relu_param { negative_slope: 0.1 }", .pooling = pooling}}) {
        const std::string text = NetText(block, shape);
        EXPECT_THAT(Steps(*MakeNet(text, {.plan = Planned()})), Contains(IsSupersetOf({"norm", "pool"})));
        for (const Precision precision : {Precision::kFp32, Precision::kTf32}) {
          EXPECT_TRUE(MatchesReference(text, {.plan = Planned(precision), .tolerance = 2e-4})) << text;
        }
      }
    }
  }
}

TEST_ON_DEVICES(Fusion, MatchesOnManyChannels) { CheckEveryCombination({3, 264, 1, 3}); }
TEST_ON_DEVICES(Fusion, MatchesWithoutSpatialAxes) { CheckEveryCombination({11, 13}); }

TEST_ON_DEVICES(Fusion, MatchesOnManyPositions) {
  CheckInEveryPrecision({.eltwise = true, .split = true}, {3, 8, 47, 45});
}

TEST_ON_DEVICES(Fusion, MatchesInEveryVariant) {
  const Shape shape = {3, 8, 3, 5};
  CheckInEveryPrecision({.eltwise = true, .relu = true, .residual_first = true}, shape);
  CheckInEveryPrecision({.eltwise = true, .relu = true, .split = true}, shape, caffe::TEST);
  CheckInEveryPrecision({.relu = true, .batch_norm = "batch_norm_param { use_global_stats: true }"}, shape);
  CheckInEveryPrecision({.relu = true, .scale = ""}, shape);
}

TEST_ON_DEVICES(Fusion, LeavesNearMissesRight) {
  const std::vector<Block> blocks = {
      {.relu = true, .relu_fields = "relu_param { negative_slope: 0.25 }"},
      {.relu = true, .scale = "scale_param { axis: 2 bias_term: true }"},
      {.relu = true, .scale = "scale_param { num_axes: 0 }"},
      {.relu = true, .relu_fields = "loss_weight: 0.5"},
      {.eltwise = true, .relu = true, .eltwise_fields = "eltwise_param { coeff: 2 coeff: -1 }"},
      {.eltwise = true, .relu = true, .eltwise_fields = "eltwise_param { operation: PROD }"},
  };
  for (const Block& block : blocks) {
    EXPECT_TRUE(MatchesReference(NetText(block, {3, 8, 3, 5}), {.plan = Planned()}));
  }
}

// Residual nets often start with a scale of 0, so a backward pass must not divide by the scale.
TEST_ON_DEVICES(Fusion, SurvivesAGainOfZero) {
  const Block block = {.eltwise = true, .relu = true, .scale = "scale_param { bias_term: true filler { value: 0 } }"};
  const auto run = [&block](const PlanOptions& plan) {
    const auto net = MakeNet(NetText(block, {3, 8, 3, 5}), {.plan = plan});
    SetValues(net->blob("x"), Uniform({3, 8, 3, 5}, 1));
    SetValues(net->blob("r"), Uniform({3, 8, 3, 5}, 2));
    return RunPass(*net, 0);
  };
  EXPECT_TRUE(Agree(run(Planned()), run(Unplanned()), 1e-4));
}

TEST_ON_DEVICES(Fusion, HappensUnlessABlobInsideIsKept) {
  const std::string text = NetText({.eltwise = true, .relu = true}, {2, 8, 3, 3});
  const auto net = MakeNet(text, {.plan = Planned()});
  EXPECT_THAT(Steps(*net), Contains(IsSupersetOf({"norm", "scale", "sum", "relu"})));

  net->SetPlanOptions({.keep = std::vector<std::string>{"main"}});
  const auto reference = MakeNet(text, {.plan = Unplanned()});
  for (Net* each : {net.get(), reference.get()}) {
    SetValues(each->blob("x"), Uniform({2, 8, 3, 3}, 1));
    each->Forward();
  }
  EXPECT_TRUE(Agree(Values(net->blob("main")), Values(reference->blob("main")), 1e-4));
  EXPECT_THAT(Steps(*reference), testing::Each(testing::SizeIs(testing::Le(1))));
}

}  // namespace
}  // namespace framework::test
