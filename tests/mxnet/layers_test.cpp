// The layers and fields that came with MXNet's nets, as a prototxt uses them. The conformance cases hold MXNet's
// values.
#include "tests/support/layers.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <string>
#include <vector>

namespace framework::test {
namespace {

using testing::HasSubstr;

constexpr char kProduct[] = R"(type: "BroadcastEltwise" eltwise_param { operation: PROD })";

TEST_ON_DEVICES(BroadcastEltwise, StretchesBothSides) {
  EXPECT_THAT(Forward(kProduct, {.bottoms = {{{2, 1}, {1, 2}}, {{3}, {3, 4, 5}}}}),
              ShapedNear({2, 3}, {3, 4, 5, 6, 8, 10}));
  for (const char* layer : {kProduct, R"(type: "BroadcastEltwise")"}) {
    CheckLayer(layer, {.bottoms = {{.shape = {2, 3, 1, 7}}, {.shape = {1, 3, 5, 1}, .next_shape = Shape{1, 1, 2, 7}}}});
  }
}

TEST_ON_DEVICES(BlockGradient, CopiesAndPassesNothingBack) {
  EXPECT_THAT(Forward(R"(type: "BlockGradient")", {1, -2}), Near({1, -2}));
  CheckLayer(R"(type: "BlockGradient")", {.shape = {2, 3, 5, 7}, .has_gradient = false});
}

TEST_ON_DEVICES(ReshapeByCodes, MergesSplitsAndReverses) {
  const auto shape_after = [](const char* fields) {
    const std::string layer = Text(R"(type: "ReshapeByCodes" reshape_by_codes_param { )", fields, " }");
    return Forward(layer, {.bottoms = {Counting({2, 6, 4, 5})}}).shape;
  };
  EXPECT_EQ(shape_after("code: [-3, -2]"), (Shape{12, 4, 5}));
  EXPECT_EQ(shape_after("code: [0, -4, -1, 2, -3]"), (Shape{2, 3, 2, 20}));
  EXPECT_EQ(shape_after("code: [-1, 0] reverse: true"), (Shape{48, 5}));
  CheckLayer(R"(type: "ReshapeByCodes" reshape_by_codes_param { code: [0, -3, -2] })", {.shape = {2, 3, 5, 7}});
}

TEST_ON_DEVICES(MakeLoss, DividesTheSum) {
  const auto loss = [](const char* fields) { return Text(R"(type: "MakeLoss" make_loss_param { )", fields, " }"); };
  const Given given{.bottoms = {{{2, 3}, {0, 1, 2, 0, 4, 5}}}};
  EXPECT_THAT(Forward(loss(""), given), Near({12}));
  EXPECT_THAT(Forward(loss("normalization: ROWS"), given), Near({6}));
  EXPECT_THAT(Forward(loss("normalization: VALID"), given), Near({3}));
  CheckLayer(loss("normalization: ROWS"), {.shape = {2, 3, 5}});
  CheckLayer(loss("normalization: VALID"), {.shape = {2, 3, 5}, .kink = 0});
}

TEST_ON_DEVICES(MultiBoxPrior, AllPathsAgree) {
  CheckLayer(R"(type: "MultiBoxPrior" multibox_prior_param { size: [0.2, 0.4] ratio: [1, 2] clip: true })",
             {.shape = {2, 8, 3, 5}, .has_gradient = false});
}

// Returns anchors of 0.1 x 0.1 at random places.
Tensor Anchors(std::int64_t count) {
  Tensor anchors = Uniform({1, count, 4}, 1, 0, 0.9F);
  for (std::size_t i = 0; i < anchors.values.size(); ++i) {
    if (i % 4 >= 2) anchors.values[i] = anchors.values[i - 2] + 0.1F;
  }
  return anchors;
}

TEST_ON_DEVICES(MultiBoxDetection, SuppressesAtExactlyTheThreshold) {
  const Given given{.bottoms = {{{1, 2, 3}, {0, 0, 0, 0.8, 0.9, 0.001}},
                                Filled({1, 12}, 0),
                                {{1, 3, 4}, {0, 0, 0.5, 0.5, 0, 0, 0.5, 1, 0, 0, 1, 1}}}};
  EXPECT_THAT(Forward(R"(type: "MultiBoxDetection")", given),
              ShapedNear({1, 3, 6}, {0, 0.9, 0, 0, 0.5, 1, -1, 0.8, 0, 0, 0.5, 0.5, -1, -1, -1, -1, -1, -1}));
}

// MXNet's own kernel cannot be launched at such sizes in a debug build. VGG-16 has this many anchors at 512 x 512.
TEST_ON_GPU(MultiBoxDetection, AgreesWithTheCpuOnTheLargestNet) {
  constexpr std::int64_t kAnchors = 24576;
  const Given given{.bottoms = {Uniform({2, 21, kAnchors}, 2, 0, 1), Filled({2, 4 * kAnchors}, 0), Anchors(kAnchors)}};
  const int gpu = CurrentGpu();
  for (const char* fields : {"nms_topk: 400", "force_suppress: true nms_threshold: 0.1"}) {
    const std::string layer = Text(R"(type: "MultiBoxDetection" multibox_detection_param { )", fields, " }");
    UseCpu();
    const Tensor expected = Forward(layer, given);
    UseGpu(gpu);
    EXPECT_TRUE(Agree(Forward(layer, given), expected, 1e-5)) << fields;
  }
}

TEST_ON_DEVICES(MultiBoxTarget, MinesWithinEachImage) {
  // The first image's box is the first anchor, and the last anchor looks least like background. The other has no box.
  const Given given{.bottoms = {{{1, 3, 4}, {0, 0, 0.5, 0.5, 0.5, 0.5, 1, 1, 0, 0.5, 0.5, 1}},
                                {{2, 1, 5}, {1, 0, 0, 0.5, 0.5, -1, -1, -1, -1, -1}},
                                {{2, 3, 3}, {0, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}}},
                    .tops = 3};
  const auto classes = [&](const char* fields) {
    const auto net = LayerNet(Text(R"(type: "MultiBoxTarget" multibox_target_param { )", fields, " }"), given);
    net->Forward();
    return Values(net->blob("y2"));
  };
  EXPECT_THAT(classes(""), Near({2, 0, 0, -1, -1, -1}));
  EXPECT_THAT(classes("negative_mining_ratio: 1"), Near({2, -1, 0, -1, -1, -1}));
  EXPECT_THAT(classes("negative_mining_ratio: 1 minimum_negative_samples: 9"), Near({2, 0, 0, -1, -1, -1}));
}

TEST_ON_DEVICES(DetectionRows, DropsTheSuppressedAndMarksAnEmptyImage) {
  const Tensor rows{{2, 2, 6}, {-1, 0.9, 0, 0, 1, 1, 3, 0.8, 0, 0, 1, 1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0}};
  EXPECT_THAT(Forward(R"(type: "DetectionRows")", {.bottoms = {rows}}),
              ShapedNear({1, 1, 2, 7}, {0, 3, 0.8, 0, 0, 1, 1, 1, -1, -1, -1, -1, -1, -1}));
}

TEST_ON_DEVICES(BoxLabels, GrowsToTheFullestImage) {
  Tensor boxes{{1, 1, 9, 8}, {}};
  for (int i = 0; i < 9; ++i) boxes.values.insert(boxes.values.end(), {1, 2, 0, 0.1, 0.2, 0.3, 0.4, 1});
  const Tensor labels = Forward(R"(type: "BoxLabels")", {.bottoms = {Filled({2, 1}, 0), boxes}});
  ASSERT_EQ(labels.shape, (Shape{2, 16, 6}));
  const auto row = [&](std::ptrdiff_t i) {
    return Tensor{{6}, {labels.values.begin() + 6 * i, labels.values.begin() + 6 * (i + 1)}};
  };
  EXPECT_EQ(row(0), Filled({6}, -1));
  EXPECT_THAT(row(24), Near({2, 0.1, 0.2, 0.3, 0.4, 1}));
  EXPECT_EQ(row(25), Filled({6}, -1));
}

std::string Pooling(const char* fields) { return Text(R"(type: "Pooling" pooling_param { )", fields, " }"); }

TEST_ON_DEVICES(Pooling, KeepsAWindowInThePaddingIfFull) {
  const std::string layer = Pooling("kernel_h: 1 kernel_w: 2 stride: 2 pad_h: 0 pad_w: 1 round_mode: FULL");
  EXPECT_EQ(Forward(layer, {.bottoms = {Counting({1, 1, 1, 3})}}).values,
            (std::vector{1.F, 3.F, std::numeric_limits<float>::lowest()}));
}

TEST_ON_DEVICES(Pooling, TakesOtherDivisors) {
  for (const char* fields :
       {"pool: AVE kernel_size: 3 stride: 2 pad: 1 round_mode: FULL divisor: CELLS_INSIDE",
        "pool: AVE kernel_size: 7 pad: 2 divisor: CELLS_INSIDE", "pool: AVE global_pooling: true divisor: ONE"}) {
    CheckLayer(Pooling(fields), {.shape = {2, 8, 8, 7}});
  }
  const Given ones{.bottoms = {Filled({1, 1, 16, 16}, 1)}};
  EXPECT_THAT(Forward(Pooling("pool: AVE global_pooling: true divisor: ONE"), ones), Near({256}));
  EXPECT_THAT(Forward(Pooling("pool: AVE kernel_size: 18 pad: 1 divisor: CELLS_INSIDE"), ones), Near({1}));
}

TEST_ON_DEVICES(Normalize, WorksWithoutScalesAndWithinChannels) {
  CheckLayer(R"(type: "Normalize" norm_param { scale_term: false across_spatial: false })", {.shape = {2, 3, 5, 7}});
  CheckLayer(R"(type: "Normalize" norm_param { across_channels: false })", {.shape = {2, 3, 5, 7}});
}

TEST_ON_DEVICES(BatchNorm, CanKeepMxnetsMovingAverages) {
  const auto net = LayerNet(R"(type: "BatchNorm" batch_norm_param { moving_average_fraction: 0.9 store_averages: true
                               biased_variance: true initial_variance: 1 })",
                            {.bottoms = {{{2, 1}, {1, 5}}}});
  net->Forward();
  EXPECT_THAT(Values(*net->layers().back()->blobs()[0]), Near({0.3}));
  EXPECT_THAT(Values(*net->layers().back()->blobs()[1]), Near({1.3}));
}

TEST(MxnetLayers, NameTheBadField) {
  EXPECT_THAT(SetUpError(kProduct, {{2, 3}, {2}}), HasSubstr("differ in a size other than 1"));
  EXPECT_THAT(SetUpError(R"(type: "ReshapeByCodes" reshape_by_codes_param { code: [-4, 3, -1, -2] })"),
              HasSubstr("does not fit"));
  EXPECT_THAT(SetUpError(R"(type: "MultiBoxPrior" multibox_prior_param { step: [1, -1] })"),
              HasSubstr("opposite signs"));
  EXPECT_THAT(SetUpError(R"(type: "MultiBoxDetection")", {{1, 2, 3}, {1, 12}, {1, 2, 4}}), HasSubstr("3 anchors"));
  EXPECT_THAT(SetUpError(R"(type: "MultiBoxTarget")", {{1, 3, 4}, {1, 1, 6}, {2, 2, 3}}, 3), HasSubstr("2 x boxes"));
  EXPECT_THAT(SetUpError(Pooling("kernel_size: 2 divisor: ONE")), HasSubstr("divisor is for AVE"));
  EXPECT_THAT(SetUpError(R"(type: "Permute" permute_param { order: 1 reverse: true })"), HasSubstr("keep one"));
  EXPECT_THAT(SetUpError(R"(type: "Normalize" norm_param { across_channels: false across_spatial: false })"),
              HasSubstr("across_channels"));
}

}  // namespace
}  // namespace framework::test
