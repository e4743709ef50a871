// Compares a widening convolution and its normalisation when fused with the same layers when run one by one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

using testing::Contains;

struct WideningBlock {
  bool scale = true;
  bool residual = false;
  const char* activation = nullptr;
  bool split = false;
  const char* convolution = "";  // Further fields of the layer.
};

// The input passes a ReLU, so that its mean is not near zero.
std::string NetText(const WideningBlock& block) {
  std::string text = "force_backward: true\n" + InputLayer("x", {3, 8, 7, 5}) + FormatLayer("x", "narrow") +
                     LayerText("name: 'positive' type: 'ReLU'", {"narrow"}, {"narrow"});
  text += LayerText(
      Text("name: 'conv' type: 'Convolution' convolution_param { num_output: 24 kernel_size: 1 } ", block.convolution),
      {"narrow"}, {"y"});
  text += LayerText("name: 'norm' type: 'BatchNorm'", {"y"}, {"y"});
  if (block.scale) text += LayerText("name: 'scale' type: 'Scale' scale_param { bias_term: true }", {"y"}, {"y"});
  const std::string result = block.residual ? "sum" : "y";
  if (block.residual) {
    text += InputLayer("r", {3, 24, 7, 5}) + FormatLayer("r", "residual") +
            LayerText("name: 'sum' type: 'Eltwise'", {"residual", "y"}, {result});
  }
  if (block.activation != nullptr)
    text += LayerText(Text("name: 'f' type: '", block.activation, "'"), {result}, {result});
  return text + FormatLayer(result, "out") + (block.split ? FormatLayer(result, "second") : "");
}

std::vector<std::string> StepNames(const std::string& text, const PlanOptions& plan) {
  std::vector<std::string> names;
  for (const StepTime& step : MakeNet(text, {.plan = plan})->TimeSteps(1)) names.push_back(step.name);
  return names;
}

TEST_ON_DEVICES(WideningFusion, MatchesTheLayersOneByOne) {
  for (const WideningBlock& block :
       {WideningBlock{.scale = false}, WideningBlock{.activation = "ReLU6"},
        WideningBlock{.activation = "Swish", .split = true}, WideningBlock{.residual = true},
        WideningBlock{.residual = true, .activation = "ReLU", .split = true},
        WideningBlock{.residual = true, .activation = "Mish"},
        WideningBlock{.activation = "TanH", .convolution = "param { lr_mult: 0 }"}}) {
    EXPECT_TRUE(MatchesReference(NetText(block), {.plan = Planned(Precision::kBf16), .tolerance = 2e-2}));
  }
}

TEST_ON_DEVICES(WideningFusion, TakesLargeBlobsInBf16) {
  const std::string text = NetText({.residual = true, .activation = "ReLU"});
  EXPECT_THAT(StepNames(text, Planned(Precision::kBf16)), Contains("conv + norm + scale + sum + f"));
  EXPECT_THAT(StepNames(text, Planned(Precision::kFp16)), Contains("conv"));
  PlanOptions only_if_it_pays = Planned(Precision::kBf16);
  only_if_it_pays.fuses_at_any_size = false;
  EXPECT_THAT(StepNames(text, only_if_it_pays), Contains("conv"));
}

}  // namespace
}  // namespace framework::test
