// Covers what the conformance cases leave out of SSD's and Faster R-CNN's layers, and the forks' small layers.
#include "tests/support/layers.hpp"

#include "tests/support/files.hpp"
#include "tests/support/log_capture.hpp"

namespace framework::test {
namespace {

using testing::HasSubstr;

TEST_ON_DEVICES(Normalize, AllPathsAgree) {
  CheckLayer(R"(type: "Normalize")", {.shape = {2, 3, 5, 7}});
  CheckLayer(R"(type: "Normalize" norm_param { channel_shared: false })", {.shape = {2, 3, 2, 2}});
  for (const Shape& shape : {Shape{2, 5, 3, 4}, Shape{3, 16}}) {
    CheckLayer(R"(type: "Normalize" norm_param { across_spatial: false channel_shared: false })", {.shape = shape});
  }
}

TEST_ON_DEVICES(Permute, AllPathsAgree) {
  CheckLayer(R"(type: "Permute" permute_param { order: [0, 2, 3, 1] })", {.shape = {2, 8, 3, 5}});
  CheckLayer(R"(type: "Permute" permute_param { order: [4, 1] })", {.shape = {2, 3, 1, 4, 5}});
}

TEST_ON_DEVICES(ShuffleChannel, InterleavesTheGroups) {
  constexpr char kShuffle[] = R"(type: "ShuffleChannel" shuffle_channel_param { group: 2 })";
  EXPECT_THAT(Forward(kShuffle, {1, 2, 3, 4, 5, 6}), Near({1, 4, 2, 5, 3, 6}));
  CheckLayer(kShuffle, {.shape = {2, 6, 3, 5}});
}

TEST_ON_DEVICES(ReLU6, StopsAtSix) {
  EXPECT_THAT(Forward(R"(type: "ReLU6" relu6_param { negative_slope: 0.5 })", {-2, 3, 7}), Near({-1, 3, 6}));
  CheckLayer(R"(type: "ReLU6")", {.shape = {2, 3, 5, 7}, .kink = 0});
  CheckLayer(R"(type: "ReLU6")", {.bottoms = {{.shape = {2, 3, 5}, .low = 5, .high = 7}}, .kink = 6});
}

TEST_ON_DEVICES(Axpy, ScalesEachPlaneAndAdds) {
  EXPECT_THAT(Forward(R"(type: "Axpy")",
                      {.bottoms = {{{1, 2, 1, 1}, {2, -1}}, Counting({1, 2, 1, 2}), Filled({1, 2, 1, 2}, 10)}}),
              Near({12, 14, 7, 6}));
  CheckLayer(R"(type: "Axpy")", {.bottoms = {{{2, 3, 1, 1}}, {{2, 3, 4, 5}}, {{2, 3, 4, 5}}}});
}

TEST_ON_DEVICES(Depthwise, HasAGroupForEachChannel) {
  for (const char* type : {"ConvolutionDepthwise", "DepthwiseConvolution"}) {
    const std::string layer = Text("type: '", type, "' convolution_param { num_output: 2 kernel_size: 1 }");
    EXPECT_THAT(Forward(layer, {.bottoms = {Counting({1, 2, 1, 2})}, .parameters = {{{2, 1, 1, 1}, {10, -1}}}}),
                Near({10, 20, -3, -4}));
  }
}

TEST_ON_DEVICES(Upsample, RepeatsPixels) {
  constexpr char kTwice[] = R"(type: "Upsample" upsample_param { scale: 2.0 })";
  EXPECT_THAT(Forward(kTwice, {.bottoms = {Counting({1, 1, 1, 2})}}),
              ShapedNear({1, 1, 2, 4}, {1, 1, 2, 2, 1, 1, 2, 2}));
  CheckLayer(kTwice, {.shape = {2, 8, 3, 2}});
  CheckLayer(R"(type: "Upsample" upsample_param { scale_h: 3 scale_w: 2 pad_out_w: true })", {.shape = {2, 3, 2, 3}});
  CheckLayer(R"(type: "Upsample" upsample_param { upsample_h: 7 upsample_w: 2 })", {.shape = {1, 2, 3, 5}});
}

TEST_ON_DEVICES(Upsample, UndoesPoolingWithItsMask) {
  constexpr char kUnpool[] = R"(type: "Upsample")";
  Given given{.bottoms = {{{1, 2, 1, 1}, {5, 7}}, {{1, 2, 1, 1}, {3, 0}}}};
  EXPECT_THAT(Forward(kUnpool, given), Near({0, 0, 0, 5, 7, 0, 0, 0}));
  EXPECT_THAT(Backward(kUnpool, given, Counting({8}).values), Near({4, 5}));
  given.bottoms[1].values[0] = 4;
  EXPECT_THAT(ErrorOf([&] { Forward(kUnpool, given); }), Mentions({"mask index 4", "upsample_h"}));
}

TEST_ON_DEVICES(Interp, KeepsTheCornersInPlace) {
  constexpr char kZoom[] = R"(type: "Interp" interp_param { zoom_factor: 2 })";
  EXPECT_THAT(Forward(kZoom, {.bottoms = {Counting({1, 1, 2, 2})}}),
              ShapedNear({1, 1, 3, 3}, {1, 1.5, 2, 2, 2.5, 3, 3, 3.5, 4}));
  EXPECT_THAT(Forward(R"(type: "Interp")", {.bottoms = {Counting({1, 1, 1, 2}), Filled({1, 3, 1, 5}, 0)}}),
              Near({1, 1.25, 1.5, 1.75, 2}));
  CheckLayer(kZoom, {.shape = {2, 8, 3, 2}});
  CheckLayer(R"(type: "Interp" interp_param { height: 3 width: 13 pad_beg: -1 pad_end: -2 })",
             {.shape = {1, 2, 11, 7}});
  CheckLayer(R"(type: "Interp" interp_param { height: 4 width: 1 })", {.shape = {2, 3, 1, 4}});
}

TEST_ON_DEVICES(SmoothL1Loss, AllPathsAgree) {
  CheckLayer(R"(type: "SmoothL1Loss" smooth_l1_loss_param { sigma: 1.5 })", {.bottoms = {{{3, 7}}, {{3, 7}}}});
}

TEST_ON_DEVICES(Dropout, CanScaleInTestInstead) {
  constexpr char kDropout[] = R"(type: "Dropout" dropout_param { dropout_ratio: 0.25 scale_train: false })";
  const Given tested{.bottoms = {{{2}, {4, -8}}}, .phase = caffe::TEST};
  EXPECT_THAT(Forward(kDropout, tested), Near({3, -6}));
  EXPECT_THAT(Backward(kDropout, tested, {1, 2}), Near({0.75, 1.5}));
  const std::vector<float> trained = Forward(kDropout, {.bottoms = {Filled({100}, 3)}}).values;
  EXPECT_THAT(trained,
              testing::AllOf(testing::Each(testing::AnyOf(0.F, 3.F)), testing::Contains(0.F), testing::Contains(3.F)));
}

TEST_ON_DEVICES(PriorBox, FollowsItsBottomsShapes) {
  CheckLayer(
      R"(type: "PriorBox" prior_box_param { min_size: 4 aspect_ratio: 2 })",
      {.bottoms = {{.shape = {2, 8, 3, 2}, .next_shape = Shape{2, 8, 4, 5}}, {{2, 3, 12, 8}}}, .has_gradient = false});
}

// Returns a grid of side x side priors that overlap their neighbours.
Tensor Priors(int side) {
  return Forward(R"(type: "PriorBox" prior_box_param { min_size: 30 img_size: 100 variance: [0.1, 0.1, 0.2, 0.2] })",
                 {.bottoms = {Filled({1, 1, side, side}, 0)}});
}

Given MultiBoxInputs(int images, int side, int classes, int boxes, std::uint64_t seed = 0) {
  Tensor ground_truths = Uniform({1, 1, boxes, 8}, seed, 0, 1);
  for (int i = 0; i < boxes; ++i) {
    float* row = &ground_truths.values[8 * i];
    row[0] = static_cast<float>(i % (images - 1));  // The last image gets no box.
    row[1] = static_cast<float>(1 + i % (classes - 1));
    for (const int k : {3, 4}) row[k + 2] = (row[k] *= 0.6F) + 0.1F + 0.3F * row[k + 2];
  }
  return {.bottoms = {Uniform({images, side * side * 4}, seed + 1),
                      Uniform({images, side * side * classes}, seed + 2, -3, 3), Priors(side), ground_truths}};
}

std::string MultiBoxLoss(std::string_view fields) {
  return Text("type: 'MultiBoxLoss' multibox_loss_param { num_classes: 3 code_type: CENTER_SIZE ", fields, " }");
}

TEST(MultiBoxLoss, GradientsMatchFiniteDifferences) {
  for (const char* fields : {"neg_pos_ratio: 100", "conf_loss_type: LOGISTIC mining_type: NONE loc_weight: 2"}) {
    const auto net = LayerNet(MultiBoxLoss(fields), MultiBoxInputs(3, 4, 3, 5));
    net->Forward();
    net->Backward();
    for (const char* name : {"x0", "x1"}) {
      Blob& input = net->blob(name);
      const Tensor values = Values(input);
      Tensor differences = values;
      for (std::int64_t i = 0; i < input.count(); ++i) {
        const auto loss_at = [&](float step) {
          input.mutable_cpu_data()[i] = values.values[i] + step;
          return net->Forward();
        };
        differences.values[i] = (loss_at(0.02F) - loss_at(-0.02F)) / 0.04F;
        loss_at(0);
      }
      EXPECT_TRUE(Agree(Gradients(input), differences, 1e-2)) << name << " with " << fields;
    }
  }
}

// The passes have more boxes than a block has threads, then a few boxes, and then none.
TEST_ON_GPU(MultiBoxLoss, AgreesWithTheCpuAsTheBoxesChange) {
  for (const char* fields : {"", "match_type: BIPARTITE neg_pos_ratio: 1 nms_param { nms_threshold: 0.9 }"}) {
    const auto run = [&] {
      std::vector<Tensors> results;
      const auto net = LayerNet(MultiBoxLoss(fields), MultiBoxInputs(3, 40, 3, 1));
      for (const int boxes : {600, 3, 7, 20, 0}) {
        SetValues(net->blob("x3"), boxes > 0 ? MultiBoxInputs(3, 40, 3, boxes).bottoms[3] : Filled({1, 1, 1, 8}, -1));
        results.push_back({{"loss", {{}, {net->Forward()}}}});
        net->Backward();
        // Rounding may swap two priors that tie, so compare what does not depend on which was taken.
        for (const char* name : {"x0", "x1"}) {
          float size = 0;
          for (const float gradient : net->blob(name).gradients()) size += std::abs(gradient);
          results.back()[name] = {{}, {size}};
        }
      }
      return results;
    };
    const std::vector<Tensors> on_gpu = run();
    const OnCpu on_cpu;
    const std::vector<Tensors> expected = run();
    for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(Agree(on_gpu[i], expected[i], 2e-2)) << "batch " << i;
  }
}

TEST_ON_DEVICES(MultiBoxLoss, LearnsNothingFromNoBoxesOrFlatOnes) {
  Given given = MultiBoxInputs(2, 3, 3, 1);
  for (const Tensor& ground_truths :
       {Filled({1, 1, 1, 8}, -1), Tensor{{1, 1, 1, 8}, {0, 1, 0, 0.5, 0.5, 0.5, 0.5, 0}}}) {
    given.bottoms[3] = ground_truths;
    EXPECT_THAT(Forward(MultiBoxLoss(""), given), Near({0}));
    EXPECT_THAT(Backward(MultiBoxLoss(""), given, {1}).values, testing::Each(0.F));
  }
}

TEST_ON_DEVICES(MultiBoxLoss, NamesABadTrueBox) {
  const auto error_with = [](int column, float value) {
    Given given = MultiBoxInputs(2, 3, 3, 1);
    given.bottoms[3].values[column] = value;
    return ErrorOf([&] { Forward(MultiBoxLoss(""), given); });
  };
  EXPECT_THAT(error_with(1, 0), Mentions({"layer \"layer\"", "class 0, which is the background"}));
  EXPECT_THAT(error_with(1, 3), Mentions({"class 3", "outside 0..2", "num_classes"}));
  EXPECT_THAT(error_with(1, -2), HasSubstr("class -2"));
  EXPECT_THAT(error_with(0, 2), HasSubstr("image 2, but the batch has 2 images"));
  EXPECT_THAT(error_with(4, NAN), HasSubstr("finite"));
}

TEST(DetectionLayers, NameTheBadField) {
  const std::vector<Shape> heads = {{2, 8}, {2, 6}, {1, 2, 8}};
  const std::vector<Shape> with_truths = {{2, 8}, {2, 6}, {1, 2, 8}, {1, 1, 1, 8}};
  const std::vector<Shape> maps = {{1, 2, 3, 3}, {1, 3, 9, 9}};
  const std::vector<std::tuple<std::string, std::vector<Shape>, std::string>> mistakes = {
      {"type: 'DetectionOutput'", heads, "num_classes is 0 or missing"},
      {"type: 'DetectionOutput' detection_output_param { num_classes: 21 }", heads, "would suit 3 classes"},
      {"type: 'DetectionOutput' detection_output_param { num_classes: 3 share_location: false }", heads,
       "need 12 each"},
      {"type: 'DetectionOutput' detection_output_param { num_classes: 3 nms_param { eta: 0 } }", heads, "eta is 0"},
      {"type: 'DetectionOutput' detection_output_param { num_classes: 3 }",
       {{2, 8}, {2, 6}, {1, 4, 4}},
       "along axis 2"},
      {MultiBoxLoss("share_location: false"), with_truths, "use NONE"},
      {MultiBoxLoss("do_neg_mining: false"), with_truths, "contradicts mining_type"},
      {MultiBoxLoss(""), {{2, 8}, {2, 6}, {1, 2, 8}, {2, 1, 1, 1}}, "--anno_type detection"},
      {"type: 'PriorBox'", maps, "min_size is missing"},
      {"type: 'PriorBox' prior_box_param { min_size: 4 max_size: 4 }", maps, "max_size is 4"},
      {"type: 'PriorBox' prior_box_param { min_size: 4 step: 2 step_h: 2 step_w: 2 }", maps, "either step"},
      {"type: 'PriorBox' prior_box_param { min_size: 4 img_size: 0 }", maps, "img_size is 0"},
      {"type: 'PriorBox' prior_box_param { min_size: 4 variance: [1, 1] }", maps, "variance is given 2 times"},
      {"type: 'Permute' permute_param { order: [1, 1] }", {{2, 3}}, "1 twice"},
      {"type: 'Permute' permute_param { order: 2 }", {{2, 3}}, "no such axis"},
      {"type: 'Proposal'", {{2, 18, 3, 3}, {2, 36, 3, 3}, {1, 3}}, "one at a time"},
      {"type: 'Proposal'", {{1, 24, 3, 3}, {1, 48, 3, 3}, {1, 3}}, "9 anchors"},
      {"type: 'ShuffleChannel' shuffle_channel_param { group: 2 }", {{2, 3}}, "group is 2"},
      {"type: 'Upsample' upsample_param { scale: 1.5 }", {maps[0]}, "scale is 1.5"},
      {"type: 'Interp'", {maps[0]}, "needs height and width"},
  };
  for (const auto& [layer, bottoms, message] : mistakes) EXPECT_THAT(SetUpError(layer, bottoms), HasSubstr(message));
}

// Saves the detections of two images of 100 x 200, each with one box of class 1.
void SaveDetections(std::string_view fields) {
  WriteFile("labels.prototxt", R"(item { name: "none" label: 0 } item { name: "a \"cat\"" label: 1 })");
  WriteFile("sizes.txt", "my image 100 200\r\n42 100 200\r\n");
  Forward(
      Text("type: 'DetectionOutput' detection_output_param { num_classes: 2 save_output_param { ",
           "output_directory: 'out' output_name_prefix: 'test_' label_map_file: 'labels.prototxt' ",
           "name_size_file: 'sizes.txt' ", fields, " } }"),
      {.bottoms = {Filled({2, 4}, 0), {{2, 2}, {0, 0.75, 0, 0.5}}, {{1, 2, 4}, {0.104, 0.375, 1.5, 0.5, 1, 1, 1, 1}}}});
}

TEST_ON_DEVICES(DetectionOutput, SavesWhatBenchmarksRead) {
  const ScratchDir scratch;
  SaveDetections("output_format: 'VOC'");
  EXPECT_EQ(ReadFile("out/test_a \"cat\".txt"), "my image 0.75 20 37 199 49\n42 0.5 20 37 199 49\n");
  SaveDetections("output_format: 'ILSVRC' resize_param { resize_mode: FIT_LARGE_SIZE_AND_PAD height: 8 width: 8 }");
  EXPECT_EQ(ReadFile("out/test_.txt"), "my image 1 0.75 20 25 199 50\n42 1 0.5 20 25 199 50\n");
  SaveDetections("output_format: 'COCO'");
  EXPECT_EQ(ReadFile("out/test_.json"), R"([
{"image_id": "my image", "category_id": "a \"cat\"", "bbox": [20.8, 37.5, 179.2, 12.5], "score": 0.75},
{"image_id": 42, "category_id": "a \"cat\"", "bbox": [20.8, 37.5, 179.2, 12.5], "score": 0.5}
]
)");
  EXPECT_THAT(ErrorOf([] { SaveDetections("output_format: 'voc'"); }), HasSubstr("output_format is \"voc\""));
}

TEST_ON_DEVICES(Proposal, StandsInForThePythonLayerAndMayFindNothing) {
  Given given{.bottoms = {Uniform({1, 12, 5, 6}, 1), Uniform({1, 24, 5, 6}, 2), {{1, 3}, {40, 48, 1}}},
              .phase = caffe::TEST};
  constexpr char kPython[] = R"(type: "Python" python_param { module: "rpn.proposal_layer" layer: "ProposalLayer"
                                param_str: "'feat_stride': 8 \n'scales': !!python/tuple [1, 2]" })";
  const LogCapture log;
  const Tensor proposals = Forward(kPython, given);
  EXPECT_THAT(log.Lines("native Proposal layer"), testing::SizeIs(1));
  EXPECT_GT(proposals.shape[0], 5);
  EXPECT_EQ(proposals, Forward(R"(type: "Proposal" proposal_param { feat_stride: 8 scale: [1, 2] })", given));
  given.bottoms[2].values[2] = 100;
  EXPECT_EQ(Forward(kPython, given).shape, (Shape{0, 5}));
}

}  // namespace
}  // namespace framework::test
