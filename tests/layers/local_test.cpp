// LRN, MVN, SPP, stochastic pooling and Im2col.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kStochastic[] = "type: 'Pooling' pooling_param { pool: STOCHASTIC kernel_size: 2 }";

std::string Lrn(const std::string& fields) { return Text("type: 'LRN' lrn_param { ", fields, " }"); }
std::string Mvn(const char* fields) { return Text("type: 'MVN' mvn_param { ", fields, " }"); }
std::string Spp(const char* fields) { return Text("type: 'SPP' spp_param { ", fields, " }"); }
std::string Im2col(const char* fields) { return Text("type: 'Im2col' convolution_param { ", fields, " }"); }

TEST_ON_DEVICES(LRN, DividesByTheWholeWindowEvenAtTheEdges) {
  EXPECT_THAT(Forward(Lrn("local_size: 3 alpha: 3 beta: 1 k: 2"), {.bottoms = {Counting({1, 3, 1, 1})}}),
              Near({1 / 7.0F, 2 / 16.0F, 3 / 15.0F}));
  EXPECT_THAT(Forward(Lrn("local_size: 3 alpha: 9 beta: 1 k: 2 norm_region: WITHIN_CHANNEL"),
                      {.bottoms = {Counting({1, 1, 1, 3})}}),
              Near({1 / 6.0F, 2 / 15.0F, 3 / 14.0F}));
}

// With one pixel, the channels are adjacent on the CPU too, so it runs the packed kernels. With two pixels, it runs the
// general ones.
TEST_ON_DEVICES(LRN, PackedKernelsMatchTheGeneralOnes) {
  const auto twice = [](const Tensor& pixel) {
    Tensor image = {{pixel.shape[0], pixel.shape[1], 1, 2}, {}};
    for (const float value : pixel.values) image.values.insert(image.values.end(), 2, value);
    return image;
  };
  const Tensor x = Uniform({2, 24, 1, 1}, 1, -3, 3);
  const Tensor dy = Uniform(x.shape, 2);
  for (const int size : {1, 3, 5, 7, 9, 11}) {
    const std::string layer = Lrn(Text("local_size: ", size));
    EXPECT_TRUE(Agree(twice(Forward(layer, {.bottoms = {x}})), Forward(layer, {.bottoms = {twice(x)}}), 1e-5)) << size;
    EXPECT_TRUE(Agree(twice(Backward(layer, {.bottoms = {x}}, dy.values)),
                      Backward(layer, {.bottoms = {twice(x)}}, twice(dy).values), 1e-5))
        << size;
  }
}

TEST_ON_DEVICES(LRN, HasAGradientWithoutK) {
  const Tensor x = {{1, 8, 1, 1}, {0, 1, 1, 1, 1, 1, 1, 0}};
  for (const float slope : Backward(Lrn("k: 0"), {.bottoms = {x}}, Counting({8}).values).values) {
    EXPECT_TRUE(std::isfinite(slope));
  }
}

TEST_ON_DEVICES(LRN, AllPathsAgree) {
  CheckLayer(Lrn("alpha: 2"), {.shape = {2, 7, 3, 2}});
  CheckLayer(Lrn("alpha: 2"), {.shape = {2, 24, 3, 2}});
  CheckLayer(Lrn("local_size: 9 alpha: 4 beta: 0.6 k: 2"), {.shape = {2, 16, 2, 2}});
  CheckLayer(Lrn("local_size: 11 alpha: 4"), {.shape = {1, 16, 2, 2}});
  CheckLayer(Lrn("local_size: 3 alpha: 4 norm_region: WITHIN_CHANNEL"), {.shape = {2, 3, 4, 5}});
  CheckLayer(Lrn("alpha: 9 norm_region: WITHIN_CHANNEL"), {.shape = {1, 8, 2, 6}});
}

TEST(LRN, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Lrn("local_size: 4")), Mentions({"(LRN)", "local_size is 4", "odd"}));
  EXPECT_THAT(SetUpError(Lrn(""), {{2, 6}}), Mentions({"2 x 6", "four axes"}));
}

TEST_ON_DEVICES(MVN, NormalizesEachChannelOrEachItem) {
  const Given given = {.bottoms = {{{1, 2, 2}, {1, 3, 5, 11}}}};
  EXPECT_THAT(Forward(Mvn(""), given), Near({-1, 1, -1, 1}));
  EXPECT_THAT(Forward(Mvn("eps: 1"), given), Near({-0.5, 0.5, -0.75, 0.75}));
  EXPECT_THAT(Forward(Mvn("across_channels: true normalize_variance: false"), given), Near({-4, -2, 0, 6}));
}

TEST_ON_DEVICES(MVN, CopesWithALargeMeanAndWithNoVariance) {
  EXPECT_THAT(Forward(Mvn(""), {.bottoms = {{{1, 1, 2}, {100001, 100003}}}}), Near({-1, 1}));
  EXPECT_THAT(Forward(Mvn(""), {.bottoms = {Filled({1, 1, 7}, 0.1)}}), Near({0, 0, 0, 0, 0, 0, 0}));
  EXPECT_THAT(Backward(Mvn("eps: 0.5"), {.bottoms = {Filled({1, 1, 2}, 3)}}, {1, 0}), Near({1, -1}));
}

// Caffe's gradient is 6% off here.
TEST_ON_DEVICES(MVN, GradientAllowsForALargeEps) { CheckLayer(Mvn("eps: 0.5"), {.shape = {2, 3, 2, 3}}); }

TEST_ON_DEVICES(MVN, AllPathsAgree) {
  CheckLayer(Mvn(""), {.shape = {2, 3, 5, 7}});
  CheckLayer(Mvn("across_channels: true"), {.shape = {2, 8, 3, 2}});
  CheckLayer(Mvn("normalize_variance: false"), {.shape = {2, 8, 3, 2}});
}

TEST(MVN, NamesABadEps) { EXPECT_THAT(SetUpError(Mvn("eps: -1")), Mentions({"(MVN)", "eps is -1"})); }

TEST_ON_DEVICES(SPP, JoinsItsLevels) {
  const Given given = {.bottoms = {Counting({1, 1, 3, 4})}};
  EXPECT_THAT(Forward(Spp("pyramid_height: 2"), given), ShapedNear({1, 5}, {12, 2, 4, 10, 12}));
  EXPECT_THAT(Forward(Spp("pyramid_height: 1 pool: AVE"), given), ShapedNear({1, 1, 1, 1}, {6.5}));
}

TEST_ON_DEVICES(SPP, AllPathsAgree) {
  CheckLayer(Spp("pyramid_height: 3"),
             {.bottoms = {{.shape = {2, 2, 7, 4}, .next_shape = Shape{1, 3, 8, 10}}}, .distinct = true});
  CheckLayer(Spp("pyramid_height: 2 pool: AVE"), {.shape = {2, 8, 3, 5}});
  CheckLayer(Spp("pyramid_height: 2 pool: STOCHASTIC"),
             {.bottoms = {{.shape = {1, 2, 3, 4}, .low = 0.5, .high = 2}}, .phase = caffe::TEST});
}

TEST(SPP, ExplainsMistakes) {
  EXPECT_THAT(SetUpError(Spp("")), Mentions({"(SPP)", "pyramid_height is 0 or missing"}));
  EXPECT_THAT(SetUpError(Spp("pyramid_height: 3"), {{1, 1, 8, 5}}), Mentions({"4 equal bins along axis 3", "use 2"}));
}

TEST_ON_DEVICES(StochasticPooling, DrawsCellsInProportionAndRoutesTheGradientThere) {
  constexpr int kWindows = 4000;
  Tensor x = {{kWindows, 1, 2, 2}, {}};
  for (int i = 0; i < kWindows; ++i) x.values.insert(x.values.end(), {0, 1, 3, 0});
  const auto net = LayerNet(kStochastic, {.bottoms = {x}});
  net->Forward();
  const Tensor y = Values(net->blob("y0"));
  EXPECT_THAT(y.values, testing::Each(testing::AnyOf(1, 3)));
  EXPECT_NEAR(std::ranges::count(y.values, 1), 1000, 140);  // The tolerance is five standard deviations.

  SetGradients(net->blob("y0"), Filled(y.shape, 1));
  net->Backward();
  for (int i = 0; i < 4 * kWindows; ++i) x.values[i] = x.values[i] == y.values[i / 4] ? 1 : 0;
  EXPECT_EQ(Gradients(net->blob("x0")), x);

  net->Forward();
  EXPECT_NE(Values(net->blob("y0")), y);
}

TEST_ON_DEVICES(StochasticPooling, TestsWithTheExpectation) {
  EXPECT_THAT(Forward(kStochastic, {.bottoms = {{{2, 1, 2, 2}, {0, 1, 3, 0, 0, 0, 0, 0}}}, .phase = caffe::TEST}),
              Near({2.5, 0}));
}

// The values are large, so that no finite difference changes which cell is drawn.
TEST_ON_DEVICES(StochasticPooling, AllPathsAgree) {
  for (const caffe::Phase phase : {caffe::TRAIN, caffe::TEST}) {
    CheckLayer(kStochastic, {.bottoms = {{.shape = {1, 2, 3, 4}, .low = 10, .high = 30}}, .phase = phase});
  }
}

TEST_ON_DEVICES(Im2col, OrdersChannelsByKernelCell) {
  EXPECT_THAT(Forward(Im2col("kernel_size: 2"), {.bottoms = {Counting({1, 1, 2, 3})}}),
              ShapedNear({1, 4, 1, 2}, {1, 2, 2, 3, 4, 5, 5, 6}));
}

TEST_ON_DEVICES(Im2col, AllPathsAgree) {
  CheckLayer(Im2col("kernel_size: [3, 2] stride: 2 pad: 1 dilation: [1, 2]"), {.shape = {2, 3, 5, 4}});
  CheckLayer(Im2col("kernel_size: 2 axis: 2"), {.shape = {2, 2, 2, 3, 2, 3}});
}

}  // namespace
}  // namespace framework::test
