// The layers of Caffe's forks. The conformance cases check their values, and these tests check the rest.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>
#include <string>

#include "framework/definition.hpp"
#include "framework/io/list_fields.hpp"
#include "framework/layers/forks/video/frame_pattern.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

using testing::HasSubstr;

LayerCheck WithLabels(bool has_gradient = true, int tops = 1) {
  return {.bottoms = {{.shape = {6, 5}}, {.shape = {6}, .classes = 3}}, .tops = tops, .has_gradient = has_gradient};
}

LayerCheck Pair(const Shape& first, const Shape& second) { return {.bottoms = {{.shape = first}, {.shape = second}}}; }

TEST_ON_DEVICES(Forks, NormalizationsAgreeOnAllPaths) {
  for (const char* layer :
       {"type: 'BN'", "type: 'BN' bn_param { bn_mode: LEARN }", "type: 'BN' bn_param { bn_mode: INFERENCE }",
        "type: 'BN' bn_param { spread: INVERSE_DEVIATION }", "type: 'BatchNorm' batch_norm_param { scale_bias: true }",
        "type: 'Normalize' normalize_param { }", "type: 'ChannelNorm'"}) {
    SCOPED_TRACE(layer);
    CheckLayer(layer, {.shape = {3, 8, 3, 2}});
  }
  CheckLayer("type: 'Normalize' normalize_param { normalize_type: 'L1' bp_norm: true }",
             {.shape = {2, 3, 2, 2}, .tops = 2, .kink = 0});
}

TEST_ON_DEVICES(Forks, MovingLayersAgreeOnAllPaths) {
  for (const char* layer :
       {"type: 'Flip' flip_param { flip_height: true }",
        "type: 'CropCenter' crop_center_param { crop_size: [0, 0, 1, 1] }",
        "type: 'MaskResize' mask_resize_param { output_height: 3 output_width: 7 }",
        "type: 'Unpooling' unpooling_param { kernel_size: 2 stride: 2 unpool_size: 9 }",
        "type: 'Unpooling' unpooling_param { unpool: AVE kernel_size: 3 stride: 2 unpool_size: 8 }"}) {
    SCOPED_TRACE(layer);
    CheckLayer(layer, {.shape = {2, 3, 4, 5}});
  }
}

TEST_ON_DEVICES(Forks, VideoLayersAgreeOnAllPaths) {
  for (const char* layer :
       {"type: 'Pooling' pooling_param { pool: MAX kernel_size: [2, 3, 2] stride: 2 }",
        "type: 'Pooling' pooling_param { pool: AVE global_pooling: true }",
        "type: 'Convolution3D' convolution3d_param { num_output: 2 kernel_size: 2 kernel_depth: 3 }"}) {
    SCOPED_TRACE(layer);
    CheckLayer(layer, {.shape = {1, 2, 3, 4, 3}, .distinct = true});
  }
}

TEST_ON_DEVICES(Forks, RegionLayersAgreeOnAllPaths) {
  const LayerCheck check{.bottoms = {{.shape = {5, 8, 3, 4}}, {.shape = {9, 5}, .classes = 5}}};
  CheckLayer("type: 'PSROIPooling' psroi_pooling_param { spatial_scale: 0.75 output_dim: 2 group_size: 2 }", check);
  LayerCheck forward = check;
  forward.has_gradient = false;
  CheckLayer("type: 'ROIWarping' roi_warping_param { pooled_h: 2 pooled_w: 3 }", forward);
}

TEST_ON_DEVICES(Forks, FlowLayersAgreeOnAllPaths) {
  CheckLayer(
      "type: 'Correlation' correlation_param { pad: 3 kernel_size: 3 max_displacement: 2 stride_1: 2 stride_2: 2 }",
      Pair({1, 2, 4, 5}, {1, 2, 4, 5}));
  CheckLayer("type: 'L1Loss' l1_loss_param { l2_per_location: true l2_prescale_by_channels: true }",
             Pair({2, 2, 3, 3}, {2, 2, 3, 3}));
  CheckLayer("type: 'L1Loss'", {.shape = {2, 3, 4}, .kink = 0});
  CheckLayer("type: 'FlowWarp'",
             {.bottoms = {{.shape = {2, 2, 3, 4}}, {.shape = {2, 2, 3, 4}, .low = 0.1F, .high = 0.9F}}});
  for (const char* layer : {"type: 'Resample' resample_param { height: 3 width: 9 type: CUBIC }",
                            "type: 'Downsample' downsample_param { top_height: 2 top_width: 3 }"}) {
    CheckLayer(layer, {.shape = {2, 2, 5, 7}, .has_gradient = false});
  }
}

// The other face layers and the CTC losses follow their forks in gradients that are not the true ones.
TEST_ON_DEVICES(Forks, FaceAndTextLayersAgreeOnAllPaths) {
  CheckLayer("type: 'LargeMarginInnerProduct' largemargin_inner_product_param { num_output: 3 type: TRIPLE base: 2 }",
             WithLabels(true, 2));
  CheckLayer("type: 'MarginInnerProduct' margin_inner_product_param { num_output: 3 type: DOUBLE }",
             WithLabels(false, 2));
  CheckLayer("type: 'CenterLoss' center_loss_param { num_output: 3 }", WithLabels(false));
  CheckLayer("type: 'LabelSpecificAdd' label_specific_add_param { bias: 2 }", WithLabels());
  CheckLayer("type: 'Lstm' lstm_param { num_output: 3 }", {.shape = {3, 2, 4}});
  CheckLayer("type: 'CtcLoss'",
             {.bottoms = {{.shape = {6, 1, 4}, .next_shape = Shape{7, 3, 4}}, {.shape = {1, 3}, .classes = 4}}});
}

TEST_ON_DEVICES(DenseBlock, HasTheGradientOfItsForwardPass) {
  for (const char* bottleneck : {"false", "true"}) {
    const std::string layer =
        Text("type: 'DenseBlock' denseblock_param { numTransition: 2 growthRate: 1 use_BC: ", bottleneck,
             " Filter_Filler { value: 0.1 } BN_Scaler_Filler { value: 1 } BN_Bias_Filler { value: 4 } }");
    Given given{.bottoms = {Uniform({2, 2, 3, 3}, 1)},
                .parameters = {Uniform({1, *bottleneck == 't' ? 4 : 2, 3, 3}, 3)}};
    const std::vector<float> weights = Uniform({2, 4, 3, 3}, 2).values;
    const Tensor gradient = Backward(layer, given, weights);
    const auto loss_with = [&](std::size_t i, float step) {
      Given moved = given;
      moved.bottoms[0].values[i] += step;
      const std::vector<float> y = Forward(layer, moved).values;
      return std::inner_product(y.begin(), y.end(), weights.begin(), 0.0);
    };
    for (const std::size_t i : {0, 13, 35})
      EXPECT_NEAR(gradient.values[i], (loss_with(i, 0.01F) - loss_with(i, -0.01F)) / 0.02, 2e-2);
  }
}

TEST_ON_DEVICES(SigmoidCrossEntropyLoss, BalancesEachItemAndSkipsUncertainTargets) {
  const Given given{.bottoms = {Filled({1, 5}, 0), {{1, 5}, {1, 0, 0, 0, 0.5F}}}};
  constexpr char kLayer[] = "type: 'SigmoidCrossEntropyLoss' loss_param { balance: 1.1 }";
  EXPECT_THAT(Forward(kLayer, given), Near({(0.75F + 3 * 0.275F) * std::log(2.F)}));
  EXPECT_THAT(Backward(kLayer, given, {1}), Near({-0.375F, 0.1375F, 0.1375F, 0.1375F, 0}));
}

TEST_ON_DEVICES(Downsample, LeavesOutNaNUnlessItDominates) {
  const Tensor y = Forward("type: 'Downsample' downsample_param { top_height: 1 top_width: 3 }",
                           {.bottoms = {{{1, 1, 1, 5}, {2, 5, 3, NAN, NAN}}}});
  EXPECT_FLOAT_EQ(y.values[0], 3);
  EXPECT_FLOAT_EQ(y.values[1], 11.F / 3);
  EXPECT_TRUE(std::isnan(y.values[2]));
}

TEST_ON_DEVICES(ROIWarping, SamplesTheStartOfEachBin) {
  EXPECT_THAT(Forward("type: 'ROIWarping' roi_warping_param { pooled_h: 1 pooled_w: 4 }",
                      {.bottoms = {{{1, 1, 1, 4}, {1, 2, 4, 8}}, {{1, 5}, {0, 0.2F, 0, 5.8F, 0}}}}),
              Near({1, 3, 8, 0}));
}

TEST_ON_DEVICES(Yolov2DetectionOutput, ProposesTheBestClassOfAnAnchor) {
  EXPECT_THAT(
      Forward(
          "type: 'YoloDetectionOutput' yolo_detection_output_param { num_classes: 2 num_box: 1 biases: [0.5, 0.25] }",
          {.bottoms = {{{1, 7, 1, 1}, {0, 0, 0, 0, 0, 0, std::log(3.F)}}}}),
      Near({0, 2, 0.375, 0.25, 0.375, 0.75, 0.625}));
}

TEST_ON_DEVICES(Forks, ScoresFollowTheirFields) {
  EXPECT_THAT(
      Forward("type: 'Accuracy' accuracy_param { min_is_better: true }", {.bottoms = {{{1, 2}, {1, 2}}, {{1}, {0}}}}),
      Near({1}));
  EXPECT_THAT(Forward("type: 'Scale' scale_param { min_value: 2 }", {3, -1}), Near({6, -2}));
  EXPECT_THAT(
      Forward("type: 'SegAccuracy' seg_accuracy_param { ignore_label: 9 }",
              {.bottoms = {{{1, 3, 1, 4}, {1, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0}}, {{1, 1, 1, 4}, {0, 1, 1, 9}}}}),
      Near({2.F / 3, 0.75, 2.F / 3}));
  EXPECT_THAT(Forward("type: 'LabelsequenceAccuracy'",
                      {.bottoms = {{{2, 2, 2}, {0, 1, 0, 1, 1, 0, 1, 0}}, {{2, 2}, {1, 0, 1, 0}}}}),
              Near({0.5}));
}

// The second anchor is the true box itself. The first overlaps nothing, and the third leaves the image.
TEST_ON_DEVICES(AnchorTarget, LabelsTheAnchorsInsideTheImage) {
  const auto net =
      LayerNet("type: 'AnchorTarget' anchor_target_param { ratio: 1 scale: 1 }",
               {.bottoms = {Filled({1, 2, 1, 3}, 0), {{1, 5}, {18, 0, 33, 15, 7}}, {{1, 3}, {16, 40, 1}}}, .tops = 4});
  net->Forward();
  EXPECT_THAT(Values(net->blob("y0")), Near({0, 1, -1}));
  EXPECT_THAT(Values(net->blob("y1")), Near({0, 0.125, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_THAT(Values(net->blob("y2")), Near({0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0}));
  EXPECT_THAT(Values(net->blob("y3")), Near({0.5, 0.5, 0, 0.5, 0.5, 0, 0.5, 0.5, 0, 0.5, 0.5, 0}));
}

TEST_ON_DEVICES(ProposalTarget, PutsObjectsFirstAndAddsTheTrueBoxes) {
  const auto net =
      LayerNet("type: 'ProposalTarget' proposal_target_param { num_classes: 2 }",
               {.bottoms = {{{2, 5}, {0, 50, 50, 59, 59, 0, 1, 0, 10, 9}}, {{1, 5}, {0, 0, 9, 9, 7}}}, .tops = 5});
  net->Forward();
  EXPECT_THAT(Values(net->blob("y0")), Near({0, 1, 0, 10, 9, 0, 0, 0, 9, 9, 0, 50, 50, 59, 59}));
  EXPECT_THAT(Values(net->blob("y1")), Near({7, 7, 0}));
  EXPECT_FLOAT_EQ(net->blob("y2").values()[4], -0.1F);
}

TEST(ProposalTarget, GivesFourAxesForHardExampleMining) {
  const auto net = LayerNet("type: 'ProposalTarget' proposal_target_param { num_classes: 2 batch_size: 0 }",
                            {.bottoms = {{{1, 5}, {0, 50, 50, 59, 59}}, {{1, 5}, {0, 0, 9, 9, 7}}}, .tops = 5});
  net->Forward();
  EXPECT_EQ(net->blob("y1").shape(), (Shape{2, 1, 1, 1}));
}

TEST(Forks, WhatIsNotSupportedNamesItsFork) {
  EXPECT_THAT(SetUpError("type: 'MultiStageMeanfield'"), HasSubstr("CRF-RNN"));
  EXPECT_THAT(SetUpError("type: 'Mean' mean_param { }"), HasSubstr("FlowNet"));
  EXPECT_THAT(ErrorOf([] { ParseNet("layers { type: DENSE_CRF }", "net"); }), HasSubstr("DeepLab"));
}

TEST(Forks, AFieldOfAnotherLayerIsRefused) {
  EXPECT_THAT(SetUpError("type: 'ImageData' transform_param { scale_factors: 2 }"), HasSubstr("use ImageSegData"));
  EXPECT_THAT(SetUpError("type: 'Pooling' pooling_param { kernel_size: [2, 2, 2] }"), HasSubstr("has 3 sizes"));
  EXPECT_THAT(SetUpError("type: 'Pooling' pooling_param { kernel_size: 2 kernel_size: 3 }"), HasSubstr("given twice"));
}

TEST(Forks, ASolverTakesTheFirstOfAListOfDevices) {
  EXPECT_EQ(ParseSolver("device_id: [2, 3]", "solver").param.device_id(), 2);
}

TEST(ListFields, RenamingKeepsEveryLineAndEndsAfterOneRound) {
  const std::vector<std::string> words = {"pooling_param", "{",    "}", "pad", "device_id", ":", "[", "]", "1", "\n",
                                          "'{'",           "# }\n"};
  std::mt19937 random(1);
  int renamed_texts = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (int i = 0; i < 30; ++i) text += words[random() % words.size()] + ' ';
    text += "end";
    const std::optional<std::string> renamed = RenameListFields(text);
    if (!renamed) continue;
    ++renamed_texts;
    EXPECT_EQ(std::ranges::count(*renamed, '\n'), std::ranges::count(text, '\n')) << text;
    EXPECT_EQ(RenameListFields(*renamed), std::nullopt) << text;
  }
  EXPECT_GT(renamed_texts, 100);
}

TEST(FramePattern, FillsInTheNumberAndRefusesOtherFormats) {
  EXPECT_EQ(FramePattern("flow_%c_%05d.jpg", true).NameOf(12, 'y'), "flow_y_00012.jpg");
  EXPECT_EQ(FramePattern("%d.png", false).NameOf(12, 'x'), "12.png");
  for (const char* pattern : {"", "a%", "%s%d", "%n", "%c_%d", "%05x"})
    EXPECT_THROW(FramePattern(pattern, false), Error) << pattern;
}

}  // namespace
}  // namespace framework::test
