// Every activation of the library fuses wherever a ReLU does, and fusing it changes no result.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "framework/kit/activation.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

// Returns the text of a layer for each activation. A newly added activation is tested with its default fields.
std::vector<std::string> Activations() {
  const std::map<std::string, std::string> fields = {{"Clip", "clip_param { min: -0.5 max: 0.75 }"},
                                                     {"Log", "log_param { shift: 40 }"},
                                                     {"Exp", "exp_param { scale: 0.25 }"},
                                                     {"Power", "power_param { power: 2 scale: 0.5 }"}};
  std::vector<std::string> layers = {"name: 'f' type: 'ELU' elu_param { alpha: -0.5 }"};
#define TYPE_OF(Function, name) activations::Function::kLayerType,
  for (const std::string type : {FRAMEWORK_ACTIVATIONS(TYPE_OF)}) {
    layers.push_back(Text("name: 'f' type: '", type, "' ", fields.contains(type) ? fields.at(type) : ""));
  }
  return layers;
}

bool HasGradient(const std::string& activation) { return activation.find("Threshold") == std::string::npos; }

std::string Convolution(const std::string& fields) {
  return LayerText(Text("name: 'conv' type: 'Convolution' convolution_param { ", fields, " }"), {"x"}, {"y"});
}

std::string Normalization() {
  return LayerText("name: 'norm' type: 'BatchNorm'", {"y"}, {"y"}) +
         LayerText("name: 'scale' type: 'Scale' scale_param { bias_term: true }", {"y"}, {"y"});
}

// `block` computes `result` from x. The planner has to fuse it and the activation into one step.
void CheckEachActivation(const Shape& shape, const std::string& block, const std::string& result,
                         const std::string& step, bool forward_only,
                         const std::vector<Precision>& precisions = {Precision::kFp32, Precision::kBf16}) {
  for (const std::string& activation : Activations()) {
    if (!forward_only && !HasGradient(activation)) continue;
    const std::string text = "force_backward: true\n" + InputLayer("x", shape) + block +
                             LayerText(activation, {result}, {result}) + FormatLayer(result, "out");
    for (const Precision precision : precisions) {
      Comparison comparison{.phase = forward_only ? caffe::TEST : caffe::TRAIN,
                            .plan = Planned(precision),
                            .tolerance = precision == Precision::kBf16 ? 2e-2 : 2e-4};
      comparison.plan.forward_only = forward_only;
      EXPECT_TRUE(MatchesReference(text, comparison));
      EXPECT_THAT(MakeNet(text, {.phase = comparison.phase, .plan = comparison.plan})->TimeSteps(1),
                  testing::Contains(testing::Field(&StepTime::name, step + " + f")))
          << activation;
    }
  }
}

TEST_ON_DEVICES(ActivationFusion, JoinsBatchNorm) {
  for (const Shape& shape : {Shape{3, 8, 3, 5}, Shape{3, 5, 2, 3}}) {
    CheckEachActivation(shape, FormatLayer("x", "y") + Normalization(), "y", "norm + scale", /*forward_only=*/false);
  }
}

TEST_ON_DEVICES(ActivationFusion, JoinsBatchNormAndAResidual) {
  const Shape shape{3, 8, 3, 5};
  const std::string block = FormatLayer("x", "y") + Normalization() + InputLayer("r", shape) +
                            FormatLayer("r", "residual") +
                            LayerText("name: 'sum' type: 'Eltwise'", {"y", "residual"}, {"sum"});
  CheckEachActivation(shape, block, "sum", "norm + scale + sum", /*forward_only=*/false);
}

TEST_ON_DEVICES(ActivationFusion, JoinsAConvolutionInTraining) {
  CheckEachActivation({2, 8, 4, 3}, Convolution("num_output: 8 kernel_size: 3 pad: 1"), "y", "conv", false);
}

TEST_ON_DEVICES(ActivationFusion, JoinsADepthwiseConvolution) {
  for (const char* fields : {"kernel_size: 3", "kernel_size: 3 stride: 2", "kernel_size: 5 pad: 2"}) {
    CheckEachActivation({2, 8, 5, 7}, Convolution(Text("num_output: 8 group: 8 ", fields)) + Normalization(), "y",
                        "conv + norm + scale", /*forward_only=*/true);
  }
}

// On the CPU, these convolutions use the direct, pointwise and Winograd methods.
TEST_ON_DEVICES(ActivationFusion, JoinsEachDenseConvolutionInInference) {
  const auto check = [](const Shape& shape, const char* fields) {
    CheckEachActivation(shape, Convolution(fields), "y", "conv", /*forward_only=*/true, {Precision::kFp32});
  };
  check({1, 5, 4, 3}, "num_output: 11 kernel_size: 3");
  check({1, 32, 3, 5}, "num_output: 32 kernel_size: 1");
  check({1, 32, 18, 19}, "num_output: 32 kernel_size: 3 pad: 1");
}

}  // namespace
}  // namespace framework::test
