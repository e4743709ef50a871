// Convolution, Deconvolution, Pooling and InnerProduct.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

std::string Convolution(const char* fields) { return Text("type: 'Convolution' convolution_param { ", fields, " }"); }
std::string Deconvolution(const char* fields) {
  return Text("type: 'Deconvolution' convolution_param { ", fields, " }");
}
std::string Pooling(const char* fields) { return Text("type: 'Pooling' pooling_param { ", fields, " }"); }
std::string InnerProduct(const char* fields) {
  return Text("type: 'InnerProduct' inner_product_param { ", fields, " }");
}

// 1 2 3
// 4 5 6
// 7 8 9
Tensor Image() { return Counting({1, 1, 3, 3}); }

TEST_ON_DEVICES(Convolution, CorrelatesWithoutFlipping) {
  EXPECT_THAT(Forward(Convolution("num_output: 1 kernel_size: 2"),
                      {.bottoms = {Image()}, .parameters = {Counting({1, 1, 2, 2}), Filled({1}, 0.5)}}),
              ShapedNear({1, 1, 2, 2}, {37.5, 47.5, 67.5, 77.5}));
}

TEST_ON_DEVICES(Convolution, PadsStridesAndDilates) {
  EXPECT_THAT(Forward(Convolution("num_output: 1 kernel_size: 2 pad: 1 stride: 2"),
                      {.bottoms = {Image()}, .parameters = {Filled({1, 1, 2, 2}, 1)}}),
              ShapedNear({1, 1, 2, 2}, {1, 5, 11, 28}));
  EXPECT_THAT(Forward(Convolution("num_output: 1 kernel_size: 2 dilation: 2"),
                      {.bottoms = {Image()}, .parameters = {Counting({1, 1, 2, 2})}}),
              ShapedNear({1, 1, 1, 1}, {64}));
}

TEST_ON_DEVICES(Convolution, KeepsGroupsApart) {
  EXPECT_THAT(Forward(Convolution("num_output: 2 kernel_size: 1 group: 2"),
                      {.bottoms = {{{1, 2, 1, 1}, {3, 5}}}, .parameters = {{{2, 1, 1, 1}, {2, 10}}}}),
              Near({6, 50}));
}

TEST_ON_DEVICES(Convolution, AllPathsAgreeOnOddChannels) {
  CheckLayer(Convolution("num_output: 5 kernel_size: 3 pad: 1 stride: 2"),
             {.bottoms = {{.shape = {2, 3, 7, 6}, .next_shape = Shape{3, 3, 5, 9}}}});
}

TEST_ON_DEVICES(Convolution, AllPathsAgreeOnAlignedChannels) {
  CheckLayer(Convolution("num_output: 16 kernel_size: 3 pad: 1 bias_term: false"), {.shape = {2, 8, 5, 4}});
}

TEST_ON_DEVICES(Convolution, AllPathsAgreeOnWidePointwise) {
  CheckLayer(Convolution("num_output: 8 kernel_size: 1"), {.shape = {2, 264, 3, 2}});
}

TEST_ON_DEVICES(Convolution, AllPathsAgreeOnGroupsAndOblongKernels) {
  CheckLayer(Convolution("num_output: 6 group: 2 kernel_h: 3 kernel_w: 2 pad_h: 2 pad_w: 0 dilation: 2"),
             {.shape = {2, 4, 5, 7}});
}

TEST_ON_DEVICES(Convolution, AllPathsAgreeOnDepthwise) {
  CheckLayer(Convolution("num_output: 8 group: 8 kernel_size: 3 pad: 1"), {.shape = {2, 8, 4, 5}});
}

TEST_ON_DEVICES(Convolution, AllPathsAgreeOnTwoBottoms) {
  CheckLayer(Convolution("num_output: 4 kernel_size: 2"), {.bottoms = {{{2, 3, 4, 3}}, {{2, 3, 4, 3}}}, .tops = 2});
}

TEST_ON_DEVICES(Convolution, AllPathsAgreeOnOtherNumbersOfAxes) {
  CheckLayer(Convolution("num_output: 8 kernel_size: 3 stride: 2 pad: 1"), {.shape = {2, 8, 7}});
  CheckLayer(Convolution("num_output: 4 kernel_size: [2, 3, 1] pad: [0, 1, 0]"), {.shape = {2, 3, 3, 4, 2}});
  CheckLayer(Convolution("num_output: 2 kernel_size: 2"), {.shape = {1, 2, 3, 2, 3, 2}});
  CheckLayer(Convolution("num_output: 3 kernel_size: 2 axis: 2"), {.shape = {2, 2, 3, 4, 3}});
}

TEST_ON_DEVICES(Engines, AreAcceptedAndChangeNothing) {
  for (const char* layer :
       {"'Convolution' convolution_param { num_output: 1 kernel_size: 2 weight_filler { value: 1 } ",
        "'Pooling' pooling_param { kernel_size: 2 ", "'LRN' lrn_param { ", "'SPP' spp_param { pyramid_height: 1 ",
        "'ReLU' relu_param { ", "'Sigmoid' sigmoid_param { ", "'TanH' tanh_param { ", "'Softmax' softmax_param { "}) {
    const Tensor expected = Forward(Text("type: ", layer, '}'), {.bottoms = {Image()}});
    for (const char* engine : {"DEFAULT", "CAFFE", "CUDNN"}) {
      EXPECT_THAT(Forward(Text("type: ", layer, "engine: ", engine, " }"), {.bottoms = {Image()}}),
                  Near(expected.values))
          << layer << engine;
    }
  }
}

TEST(Convolution, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Convolution("num_output: 2 kernel_size: 3 stride: 0")),
              Mentions({"net.prototxt:3", "\"layer\" (Convolution)", "stride", "0"}));
  EXPECT_THAT(SetUpError(Convolution("num_output: 2 kernel_size: 13"), {{1, 3, 9, 9}}), Mentions({"13", "9"}));
  EXPECT_THAT(SetUpError(Convolution("num_output: 8 kernel_size: 1 group: 4"), {{1, 10, 2, 2}}),
              Mentions({"group", "4", "10"}));
  EXPECT_THAT(SetUpError(Convolution("kernel_size: 1")), Mentions({"num_output"}));
  EXPECT_THAT(SetUpError(Convolution("num_output: 2")), Mentions({"kernel"}));
}

TEST(Convolution, RefusesAnInputWhoseChannelsHaveChanged) {
  const auto net = LayerNet(Convolution("num_output: 2 kernel_size: 1"), {.bottoms = {Filled({1, 6, 2, 2}, 0)}});
  net->blob("x0").Reshape({1, 17, 2, 2});
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"\"layer\"", "17", "6"}));
}

TEST_ON_DEVICES(Deconvolution, AddsOverlappingCopiesOfItsKernel) {
  EXPECT_THAT(Forward(Deconvolution("num_output: 1 kernel_h: 1 kernel_w: 3 stride: 2"),
                      {.bottoms = {{{1, 1, 1, 2}, {1, 10}}}, .parameters = {Counting({1, 1, 1, 3})}}),
              ShapedNear({1, 1, 1, 5}, {1, 2, 13, 20, 30}));
}

TEST_ON_DEVICES(Deconvolution, AllPathsAgree) {
  CheckLayer(Deconvolution("num_output: 8 kernel_size: 4 stride: 2 pad: 1"), {.shape = {2, 16, 3, 2}});
  CheckLayer(Deconvolution("num_output: 6 group: 3 kernel_size: 2 dilation: 2"), {.shape = {2, 3, 3, 4}});
}

TEST_ON_DEVICES(Pooling, RoundsItsSizeUpUnlessToldOtherwise) {
  EXPECT_THAT(Forward(Pooling("pool: MAX kernel_size: 2 stride: 2"), {.bottoms = {Image()}}),
              ShapedNear({1, 1, 2, 2}, {5, 6, 8, 9}));
  EXPECT_THAT(Forward(Pooling("pool: MAX kernel_size: 2 stride: 2 round_mode: FLOOR"), {.bottoms = {Image()}}),
              ShapedNear({1, 1, 1, 1}, {5}));
}

TEST_ON_DEVICES(Pooling, AveragesOverPaddingButNotOverhang) {
  EXPECT_THAT(Forward(Pooling("pool: AVE kernel_size: 3 stride: 2 pad: 1"), {.bottoms = {Image()}}),
              Near({12 / 9.0F, 16 / 9.0F, 24 / 9.0F, 28 / 9.0F}));
  EXPECT_THAT(Forward(Pooling("pool: AVE kernel_size: 2 stride: 2"), {.bottoms = {Image()}}), Near({3, 4.5, 7.5, 9}));
}

TEST_ON_DEVICES(Pooling, MaximumIgnoresPadding) {
  EXPECT_THAT(Forward(Pooling("pool: MAX kernel_size: 2 pad: 1"), {.bottoms = {Filled({1, 1, 1, 1}, -3)}}),
              Near({-3, -3, -3, -3}));
}

// Caffe gives -FLT_MAX or NaN for such a window.
TEST_ON_DEVICES(Pooling, GivesZeroForAWindowOutsideTheImage) {
  for (const char* fields : {"pool: MAX kernel_size: 1 stride: 2", "pool: AVE kernel_size: 1 stride: 2",
                             "pool: STOCHASTIC kernel_size: 1 stride: 2"}) {
    EXPECT_THAT(Forward(Pooling(fields), {.bottoms = {Counting({1, 1, 1, 2})}}), Near({1, 0})) << fields;
  }
}

TEST_ON_DEVICES(Pooling, FirstMaximumTakesTheGradientAndTheIndex) {
  const std::string layer = Pooling("pool: MAX kernel_size: 2");
  const Tensor tied = {{1, 1, 2, 2}, {1, 7, 7, 7}};
  EXPECT_THAT(Backward(layer, {.bottoms = {tied}}, {5}), Near({0, 5, 0, 0}));
  const auto net = LayerNet(layer, {.bottoms = {tied}, .tops = 2});
  net->Forward();
  EXPECT_THAT(Values(net->blob("y1")), Near({1}));
}

TEST_ON_DEVICES(Pooling, AllPathsAgreeOnMaximum) {
  CheckLayer(Pooling("pool: MAX kernel_size: 3 stride: 2 pad: 1"),
             {.bottoms = {{.shape = {2, 3, 7, 6}, .next_shape = Shape{1, 5, 4, 9}}}, .distinct = true});
  CheckLayer(Pooling("pool: MAX kernel_size: 3 stride: 2"), {.shape = {2, 8, 6, 5}, .distinct = true});
  CheckLayer(Pooling("pool: MAX kernel_size: 2 stride: 2"), {.shape = {1, 264, 3, 2}, .distinct = true});
  CheckLayer(Pooling("pool: MAX global_pooling: true"), {.shape = {1, 3, 17, 19}, .distinct = true});
}

TEST_ON_DEVICES(Pooling, AllPathsAgreeOnIndices) {
  CheckLayer(Pooling("pool: MAX kernel_size: 2 stride: 2"), {.shape = {1, 8, 5, 4}, .tops = 2, .distinct = true});
}

TEST_ON_DEVICES(Pooling, AllPathsAgreeOnAverage) {
  CheckLayer(Pooling("pool: AVE kernel_h: 3 kernel_w: 2 stride: 2 pad: 1"), {.shape = {2, 3, 6, 7}});
  CheckLayer(Pooling("pool: AVE kernel_size: 3 pad: 1"), {.shape = {2, 8, 4, 3}});
  CheckLayer(Pooling("pool: AVE global_pooling: true"),
             {.bottoms = {{.shape = {2, 264, 3, 2}, .next_shape = Shape{1, 264, 2, 5}}}});
}

TEST(Pooling, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Pooling("pool: MAX")), Mentions({"(Pooling)", "kernel"}));
  EXPECT_THAT(SetUpError(Pooling("kernel_size: 2 stride: 0")), Mentions({"stride", "0"}));
  EXPECT_THAT(SetUpError(Pooling("kernel_size: 2 pad: 4")), Mentions({"pad", "4"}));
  EXPECT_THAT(SetUpError(Pooling("kernel_size: 2"), {{6, 11}}), Mentions({"6 x 11"}));
}

TEST_ON_DEVICES(InnerProduct, MultipliesByEitherOrientation) {
  const Tensor input = {{1, 3}, {1, 0, -2}};
  EXPECT_THAT(
      Forward(InnerProduct("num_output: 2"), {.bottoms = {input}, .parameters = {Counting({2, 3}), {{2}, {10, 20}}}}),
      ShapedNear({1, 2}, {5, 12}));
  EXPECT_THAT(
      Forward(InnerProduct("num_output: 2 transpose: true"), {.bottoms = {input}, .parameters = {Counting({3, 2})}}),
      ShapedNear({1, 2}, {-9, -10}));
}

TEST_ON_DEVICES(InnerProduct, AllPathsAgree) {
  CheckLayer(InnerProduct("num_output: 5"), {.shape = {2, 3, 4, 5}});
  CheckLayer(InnerProduct("num_output: 16 bias_term: false"), {.shape = {8, 264, 1, 1}});
  CheckLayer(InnerProduct("num_output: 7 transpose: true"), {.shape = {1, 7}});
  CheckLayer(InnerProduct("num_output: 3 axis: -2"), {.shape = {2, 8, 3, 2}});
}

TEST(InnerProduct, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(InnerProduct("")), Mentions({"(InnerProduct)", "num_output"}));
  EXPECT_THAT(SetUpError(InnerProduct("num_output: 2 axis: 9")), Mentions({"axis", "9"}));
  const auto net = LayerNet(InnerProduct("num_output: 2"), {.bottoms = {Filled({1, 12}, 0)}});
  net->blob("x0").Reshape({1, 17});
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"\"layer\"", "17", "12"}));
}

}  // namespace
}  // namespace framework::test
