// ROIPooling and ROIAlign. The conformance cases check their values, and these tests check edge cases and errors.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kPooling[] = R"(type: "ROIPooling" roi_pooling_param { pooled_h: 1 pooled_w: 2 })";
constexpr char kAlign[] = R"(type: "ROIAlign" roi_align_param { pooled_h: 1 pooled_w: 2 aligned: true })";

Given WithBoxes(const Tensor& features, const std::vector<float>& boxes) {
  return {.bottoms = {features, {{std::ssize(boxes) / 5, 5}, boxes}}};
}

// Every number of a box is a random integer below 5, so some boxes are reversed and some leave the feature map.
LayerCheck RandomBoxes(std::int64_t channels) {
  return {.bottoms = {{.shape = {5, channels, 3, 4}}, {.shape = {9, 5}, .classes = 5}}, .distinct = true};
}

TEST_ON_DEVICES(ROIPooling, AllPathsAgree) {
  constexpr char kLayer[] = R"(type: "ROIPooling" roi_pooling_param { pooled_h: 2 pooled_w: 3 })";
  for (const int channels : {3, 8}) CheckLayer(kLayer, RandomBoxes(channels));
}

TEST_ON_DEVICES(ROIAlign, AllPathsAgree) {
  for (const char* fields : {"", "sampling_ratio: 2 aligned: true"}) {
    const std::string layer =
        Text("type: 'ROIAlign' roi_align_param { pooled_h: 2 pooled_w: 3 spatial_scale: 0.875 ", fields, " }");
    for (const int channels : {3, 8}) {
      LayerCheck check = RandomBoxes(channels);
      check.distinct = false;
      CheckLayer(layer, check);
    }
  }
}

TEST_ON_GPU(Roi, MatchesTheCpuAtThePublishedSize) {
  Given given{.bottoms = {Filled({64, 512, 14, 14}, 0), {{64, 5}, {}}}};
  const std::vector<float> noise = Uniform({10007}, 1).values;
  for (std::size_t i = 0; float& value : given.bottoms[0].values) value = noise[i++ % noise.size()];
  for (int i = 0; i < 64; ++i) {
    for (const int number : {i, i, 0, 223, 223 - 2 * i}) given.bottoms[1].values.push_back(static_cast<float>(number));
  }
  const auto run = [&](const std::string& layer) {
    const auto net = LayerNet(layer, given);
    net->Forward();
    SetGradients(net->blob("y0"), Values(net->blob("y0")));
    net->Backward();
    return Tensors{{"pooled", Values(net->blob("y0"))}, {"gradient", Gradients(net->blob("x0"))}};
  };
  for (const char* type : {"'ROIPooling' roi_pooling_param", "'ROIAlign' roi_align_param"}) {
    const std::string layer = Text("type: ", type, " { pooled_h: 7 pooled_w: 7 spatial_scale: 0.0625 }");
    const Tensors actual = run(layer);
    const OnCpu on_cpu;
    EXPECT_TRUE(Agree(actual, run(layer), 1e-4)) << type;
  }
}

TEST_ON_DEVICES(ROIPooling, GivesTheGradientToTheFirstOfEqualMaxima) {
  EXPECT_THAT(Backward(kPooling, WithBoxes(Filled({1, 1, 2, 4}, 7), {0, 0, 0, 3, 1}), {1, 2}),
              Near({1, 0, 2, 0, 0, 0, 0, 0}));
}

TEST_ON_DEVICES(ROIPooling, KeepsNaN) {
  const Tensor pooled = Forward(kPooling, WithBoxes({{1, 1, 1, 4}, {NAN, 1, 2, 3}}, {0, 0, 0, 3, 0}));
  EXPECT_TRUE(std::isnan(pooled.values[0]));
  EXPECT_EQ(pooled.values[1], 3);
}

TEST_ON_DEVICES(ROIAlign, InterpolatesBetweenTheCellsCentres) {
  EXPECT_THAT(Forward(kAlign, WithBoxes(Counting({1, 1, 1, 4}), {0, 1, 0, 3, 1})), Near({2, 3}));
  EXPECT_THAT(Forward(kAlign, WithBoxes(Counting({1, 1, 1, 4}), {0, 1.25, 0, 3.25, 1})), Near({2.25, 3.25}));
}

TEST_ON_DEVICES(Roi, TakesBoxesOfAnySize) {
  const Given huge = WithBoxes(Counting({1, 1, 1, 4}), {0, 0, 0, 3e38F, 3e38F});
  EXPECT_THAT(Forward(kPooling, huge), Near({4, 0}));
  EXPECT_THAT(Forward(kAlign, huge), Near({0, 0}));
}

TEST_ON_DEVICES(Roi, TakesNoBoxes) {
  for (const char* layer : {kPooling, kAlign}) {
    const Given none = WithBoxes(Counting({1, 1, 1, 4}), {});
    EXPECT_THAT(Forward(layer, none), ShapedNear({0, 1, 1, 2}, {}));
    EXPECT_THAT(Backward(layer, none, {}), Near({0, 0, 0, 0}));
  }
}

TEST_ON_DEVICES(Roi, NamesABadBox) {
  for (const char* layer : {kPooling, kAlign}) {
    const auto error = [&](const std::vector<float>& boxes) {
      return ErrorOf([&] { Forward(layer, WithBoxes(Counting({2, 1, 1, 4}), boxes)); });
    };
    EXPECT_THAT(error({2, 0, 0, 1, 1}), Mentions({"layer \"layer\"", "image index 2 is outside 0..1"}));
    EXPECT_THAT(error({-1, 0, 0, 1, 1}), Mentions({"image index -1 is outside 0..1"}));
    EXPECT_THAT(error({0, 0, 0, 1, 1, 1, 0, INFINITY, 1, 1}), Mentions({"box 1 in \"x1\" has the coordinate inf"}));
  }
}

TEST(Roi, NamesBadFieldsAndShapes) {
  const std::vector<Shape> good = {{1, 1, 4, 4}, {2, 5}};
  EXPECT_THAT(SetUpError("type: 'ROIPooling' roi_pooling_param { pooled_h: 2 }", good),
              Mentions({"roi_pooling_param.pooled_w is 0 or missing"}));
  EXPECT_THAT(SetUpError("type: 'ROIAlign' roi_align_param { pooled_h: 2 pooled_w: 2 spatial_scale: 0 }", good),
              Mentions({"roi_align_param.spatial_scale is 0"}));
  EXPECT_THAT(SetUpError(kPooling, {{1, 1, 4, 4}, {2, 4}}), Mentions({"\"x1\" (2 x 4)", "five numbers"}));
  EXPECT_THAT(SetUpError(kAlign, {{1, 4, 4}, {2, 5}}), Mentions({"\"x0\" (1 x 4 x 4)", "four axes"}));
}

}  // namespace
}  // namespace framework::test
