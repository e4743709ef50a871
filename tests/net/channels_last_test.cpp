// Layers that have kernels of their own for channels-last blobs, at numbers of channels that do not fill packs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

// Returns an input that reaches its consumers as `name`, in a convolution's format.
std::string Formatted(const std::string& name, const Shape& shape) {
  return InputLayer(name + "_in", shape) + FormatLayer(name + "_in", name);
}

void Check(const std::string& layers) {
  for (const auto& [precision, tolerance] :
       {std::pair{Precision::kTf32, 4e-3}, {Precision::kBf16, 2e-2}, {Precision::kFp16, 4e-3}}) {
    EXPECT_TRUE(
        MatchesReference("force_backward: true\n" + layers, {.plan = Planned(precision), .tolerance = tolerance}));
  }
}

// With a batch of 4 the elements fill whole packs, and with the larger batch of the later passes they may not.
TEST_ON_DEVICES(ChannelsLast, BatchNormTakesAnyNumberOfChannels) {
  for (const int channels : {1, 6, 21, 58, 300}) {
    Check(Formatted("x", {4, channels, 6, 3}) + Formatted("r", {4, channels, 6, 3}) +
          LayerText("name: 'norm' type: 'BatchNorm'", {"x"}, {"x"}) +
          LayerText("name: 'scale' type: 'Scale' scale_param { bias_term: true }", {"x"}, {"x"}) +
          LayerText("name: 'sum' type: 'Eltwise'", {"x", "r"}, {"y"}) + LayerText("type: 'ReLU'", {"y"}, {"y"}));
  }
}

TEST_ON_DEVICES(ChannelsLast, GlobalPoolingFeedsAGate) {
  for (const Shape& shape : {Shape{3, 16, 5, 7}, Shape{2, 21, 24, 17}, Shape{2, 5, 5, 5}}) {
    const std::string squeezed =
        Formatted("x", shape) +
        LayerText("name: 'pool' type: 'Pooling' pooling_param { pool: AVE global_pooling: true }", {"x"}, {"mean"});
    Check(squeezed + LayerText("name: 'flat' type: 'Flatten'", {"mean"}, {"gate"}) +
          LayerText("type: 'Scale' scale_param { axis: 0 }", {"x", "gate"}, {"y"}));
    Check(squeezed + Formatted("r", shape) + LayerText("type: 'Axpy'", {"mean", "x", "r"}, {"y"}));
  }
}

TEST_ON_DEVICES(ChannelsLast, JoinsShufflesAndCutsInOneStep) {
  for (const auto& [first, second] : {std::pair{58, 58}, {5, 7}, {16, 8}}) {
    const std::string joined = Formatted("a", {2, first, 9, 5}) + Formatted("b", {2, second, 9, 5}) +
                               LayerText("name: 'join' type: 'Concat'", {"a", "b"}, {"joined"});
    const std::string shuffled =
        joined +
        LayerText("name: 'shuffle' type: 'ShuffleChannel' shuffle_channel_param { group: 4 }", {"joined"}, {"mixed"});
    const auto cut = [](const char* bottom) {
      return LayerText("name: 'cut' type: 'Slice' slice_param { slice_point: 3 }", {bottom}, {"y", "z"});
    };
    Check(joined + cut("joined"));
    Check(shuffled);
    Check(shuffled + cut("mixed"));
    EXPECT_EQ(MakeNet(shuffled + cut("mixed"), {.plan = Planned(Precision::kBf16)})->TimeSteps(1).back().name,
              "join + shuffle + cut");
  }
}

TEST_ON_DEVICES(ChannelsLast, SumsTheGradientsOfManyConsumers) {
  std::string text = Formatted("x", {2, 3, 5, 3});
  for (const std::string& name : Numbered("y", 17)) text += FormatLayer("x", name);
  Check(text);
}

// With a second top for the positions, max pooling takes a whole window at once. A random top has no ties, so this has.
TEST_ON_DEVICES(Pooling, FindsTheSameMaximaInTwoStages) {
  for (const char* window : {"global_pooling: true", "kernel_size: 9 pad: 4", "kernel_h: 7 kernel_w: 8 stride: 3"}) {
    const auto gradient = [&](const std::vector<std::string>& tops) {
      const auto net = MakeNet("force_backward: true\n" + InputLayer("x", {2, 3, 12, 11}) +
                               LayerText(Text("type: 'Pooling' pooling_param { ", window, " }"), {"x"}, tops));
      Tensor x = Uniform({2, 3, 12, 11}, 1);
      for (float& value : x.values) value = std::round(8 * value);
      SetValues(net->blob("x"), x);
      net->Forward();
      SetGradients(net->blob("y"), Counting(net->blob("y").shape()));
      net->Backward();
      return Tensors{{"output y", Values(net->blob("y"))}, {"gradient x", Gradients(net->blob("x"))}};
    };
    EXPECT_EQ(gradient({"y"}), gradient({"y", "mask"})) << window;
  }
}

}  // namespace
}  // namespace framework::test
