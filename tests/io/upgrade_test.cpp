#include <google/protobuf/text_format.h>

#include <string>

#include "framework/definition.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/log_capture.hpp"

namespace framework::test {
namespace {

// Checks that the old text upgrades to the new one, and that a second upgrade changes nothing.
NetDefinition ExpectUpgrade(const std::string& old_text, const std::string& new_text) {
  caffe::NetParameter expected;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(new_text, &expected));
  NetDefinition net = ParseNet(old_text);
  EXPECT_EQ(net.param.DebugString(), expected.DebugString());
  Upgrade(net);
  EXPECT_EQ(net.param.DebugString(), expected.DebugString());
  return net;
}

std::string UpgradeError(const std::string& text) {
  return ErrorOf([&] { ParseNet(text, "n"); });
}

TEST(Upgrade, V0LayersAbsorbTheirPadding) {
  const NetDefinition net = ExpectUpgrade(
      R"(layers { layer { name: "pad" type: "padding" pad: 2 } bottom: "x" top: "padded" }
         layers { bottom: "padded" top: "y"
                  layer { name: "conv" type: "conv" num_output: 4 biasterm: false stride: 2 group: 2
                          kernelsize: 3 weight_filler { type: "xavier" }
                          blobs_lr: 1 blobs_lr: 2 weight_decay: 0 blobs { num: 1 data: 5 } } }
         layers { layer { name: "pool" type: "pool" pool: AVE kernelsize: 3 } bottom: "padded" top: "z" })",
      R"(layer { name: "conv" type: "Convolution" bottom: "x" top: "y" blobs { num: 1 data: 5 }
                 param { lr_mult: 1 decay_mult: 0 } param { lr_mult: 2 }
                 convolution_param { num_output: 4 bias_term: false pad: 2 kernel_size: 3 stride: 2 group: 2
                                     weight_filler { type: "xavier" } } }
         layer { name: "pool" type: "Pooling" bottom: "x" top: "z"
                 pooling_param { pool: AVE kernel_size: 3 pad: 2 } })");
  const Origin conv = net.origin.Field("layer", 0);
  EXPECT_EQ(conv.line(), 2);
  EXPECT_EQ(conv.Field("convolution_param.pad").line(), 1);
  EXPECT_EQ(conv.Field("convolution_param.kernel_size").line(), 4);
  EXPECT_EQ(conv.Field("param", 1).line(), 5);
  EXPECT_EQ(net.origin.Field("layer", 1).line(), 6);
}

TEST(Upgrade, V0FieldsFindTheirMessages) {
  ExpectUpgrade(
      R"(layers { layer { type: "data" source: "s" batchsize: 2 rand_skip: 3 scale: 0.5 meanfile: "m" cropsize: 4 } }
         layers { layer { type: "images" source: "s" batchsize: 2 rand_skip: 3 shuffle_images: true new_height: 5
                          new_width: 6 mirror: true } }
         layers { layer { type: "window_data" source: "s" batchsize: 2 det_fg_threshold: 0.1 det_bg_threshold: 0.2
                          det_fg_fraction: 0.3 det_context_pad: 4 det_crop_mode: "square" } }
         layers { layer { type: "hdf5_data" source: "s" batchsize: 2 } }
         layers { layer { type: "hdf5_output" hdf5_output_param { file_name: "f" } } }
         layers { layer { type: "infogain_loss" source: "s" } }
         layers { layer { type: "innerproduct" num_output: 2 biasterm: true bias_filler { value: 1 } } }
         layers { layer { type: "lrn" local_size: 3 alpha: 0.5 beta: 0.6 k: 2 } }
         layers { layer { type: "dropout" dropout_ratio: 0.3 } }
         layers { layer { type: "concat" concat_dim: 0 } })",
      R"(layer { type: "Data" data_param { source: "s" batch_size: 2 rand_skip: 3 }
                 transform_param { scale: 0.5 mean_file: "m" crop_size: 4 } }
         layer { type: "ImageData" transform_param { mirror: true }
                 image_data_param { source: "s" batch_size: 2 rand_skip: 3 shuffle: true new_height: 5 new_width: 6 } }
         layer { type: "WindowData" window_data_param { source: "s" batch_size: 2 fg_threshold: 0.1 bg_threshold: 0.2
                                                        fg_fraction: 0.3 context_pad: 4 crop_mode: "square" } }
         layer { type: "HDF5Data" hdf5_data_param { source: "s" batch_size: 2 } }
         layer { type: "HDF5Output" hdf5_output_param { file_name: "f" } }
         layer { type: "InfogainLoss" infogain_loss_param { source: "s" } }
         layer { type: "InnerProduct" inner_product_param { num_output: 2 bias_term: true bias_filler { value: 1 } } }
         layer { type: "LRN" lrn_param { local_size: 3 alpha: 0.5 beta: 0.6 k: 2 } }
         layer { type: "Dropout" dropout_param { dropout_ratio: 0.3 } }
         layer { type: "Concat" concat_param { concat_dim: 0 } })");
}

TEST(Upgrade, ExplainsV0Mistakes) {
  EXPECT_EQ(UpgradeError("layers { layer { name: 'a'\ntype: 'sofmax' } }"),
            R"(n:2: layer "a" (sofmax): unknown type "sofmax"; did you mean "softmax"?)");
  EXPECT_THAT(UpgradeError(R"(layers { layer { name: "p" type: "padding" } bottom: "x" top: "y" }
                          layers { layer { name: "r" type: "relu" } bottom: "y" top: "z" })"),
              Mentions({"n:2: layer \"r\"", "padding layer \"p\""}));
  const LogCapture log;
  ParseNet("layers { layer { name: 'r' type: 'relu' stride: 2 } }");
  EXPECT_EQ(log.Lines("stride means nothing").size(), 1);
}

TEST(Upgrade, V1ListsBecomeParamSpecs) {
  ExpectUpgrade(R"(layers { name: "l" type: SOFTMAX_LOSS bottom: "a" bottom: "b" top: "c" loss_weight: 2
                            param: "w" blob_share_mode: PERMISSIVE blobs_lr: [1, 2] weight_decay: [3, 4, 5]
                            include { phase: TEST } exclude { stage: "s" } loss_param { ignore_label: 1 } })",
                R"(layer { name: "l" type: "SoftmaxWithLoss" bottom: "a" bottom: "b" top: "c" loss_weight: 2
                           param { name: "w" share_mode: PERMISSIVE lr_mult: 1 decay_mult: 3 }
                           param { lr_mult: 2 decay_mult: 4 } param { decay_mult: 5 }
                           include { phase: TEST } exclude { stage: "s" } loss_param { ignore_label: 1 } })");
}

TEST(Upgrade, EveryV1TypeOfCaffeAndEveryMessageCarriesOver) {
  NetDefinition net;
  for (int type = 1; type <= caffe::V1LayerParameter::DECONVOLUTION; ++type) {
    net.param.add_layers()->set_type(static_cast<caffe::V1LayerParameter::LayerType>(type));
  }
  caffe::V1LayerParameter& first = *net.param.mutable_layers(0);
  for (int i = 0; i < caffe::V1LayerParameter::descriptor()->field_count(); ++i) {
    const auto* field = caffe::V1LayerParameter::descriptor()->field(i);
    if (std::string(field->name()).ends_with("_param"))
      caffe::V1LayerParameter::GetReflection()->MutableMessage(&first, field);
  }
  Upgrade(net);
  std::string types;
  for (const auto& layer : net.param.layer()) types += layer.type() + ' ';
  EXPECT_EQ(types,
            "Accuracy BNLL Concat Convolution Data Dropout EuclideanLoss Flatten HDF5Data HDF5Output Im2col ImageData "
            "InfogainLoss InnerProduct LRN MultinomialLogisticLoss Pooling ReLU Sigmoid Softmax SoftmaxWithLoss Split "
            "TanH WindowData Eltwise Power SigmoidCrossEntropyLoss HingeLoss MemoryData ArgMax Threshold DummyData "
            "Slice MVN AbsVal Silence ContrastiveLoss Exp Deconvolution ");
  EXPECT_TRUE(net.param.layer(0).has_threshold_param());
}

TEST(Upgrade, TransformFieldsLeaveV1DataLayers) {
  const NetDefinition net = ExpectUpgrade(
      "layers { type: DATA data_param { source: 's'\nscale: 2 mean_file: 'm' crop_size: 3 mirror: true } }",
      "layer { type: 'Data' data_param { source: 's' } "
      "        transform_param { scale: 2 mean_file: 'm' crop_size: 3 mirror: true } }");
  EXPECT_EQ(net.origin.Field("layer.transform_param.mean_file").line(), 2);
}

TEST(Upgrade, InputsBecomeTheFirstLayer) {
  const NetDefinition net = ExpectUpgrade(
      "layer { name: 'a' }\nlayer { name: 'b' }\n"
      "input: 'x' input_dim: 1 input_dim: 2 input_dim: 3 input_dim: 4\n"
      "input: 'y' input_dim: 5 input_dim: 6 input_dim: 7 input_dim: 8",
      "layer { name: 'input' type: 'Input' top: ['x', 'y'] "
      "        input_param { shape { dim: [1, 2, 3, 4] } shape { dim: [5, 6, 7, 8] } } }"
      "layer { name: 'a' } layer { name: 'b' }");
  EXPECT_EQ(net.origin.Field("layer", 0).line(), 3);
  EXPECT_EQ(net.origin.Field("layer.input_param.shape", 1).line(), 4);
  EXPECT_EQ(net.origin.Field("layer", 2).line(), 2);
  ExpectUpgrade("input: 'x' input_shape { dim: 2 }",
                "layer { name: 'input' type: 'Input' top: 'x' input_param { shape { dim: 2 } } }");
  ExpectUpgrade("input: 'x' layer { top: 'x' }", "layer { top: 'x' }");
}

TEST(Upgrade, ExplainsNetMistakes) {
  EXPECT_THAT(UpgradeError("input: 'x'\ninput_dim: [1, 2, 3]"), Mentions({"n:2:", "3 input_dim for 1 input"}));
  EXPECT_THAT(UpgradeError("input: ['x', 'y']\ninput_shape {}"), Mentions({"n:2:", "1 input_shape for 2 input"}));
  EXPECT_THAT(UpgradeError("input: 'x'"), Mentions({"n:1:", "\"x\" has no shape"}));
  EXPECT_THAT(UpgradeError("layer {}\nlayers {}"), Mentions({"n:2:", "mixed"}));
}

TEST(Upgrade, FreezesBatchNormWithThreeParams) {
  ExpectUpgrade(
      "layer { type: 'BatchNorm' param { lr_mult: 1 } param { name: 'v' } param {} }"
      "layer { type: 'BatchNorm' param { lr_mult: 1 } }",
      "layer { type: 'BatchNorm' param { lr_mult: 0 decay_mult: 0 } "
      "        param { name: 'v' lr_mult: 0 decay_mult: 0 } param { lr_mult: 0 decay_mult: 0 } }"
      "layer { type: 'BatchNorm' param { lr_mult: 1 } }");
}

TEST(Upgrade, SolversAndTheNetsInsideThem) {
  SolverDefinition solver = ParseSolver(R"(net_param { layers { type: RELU } }
                                           train_net_param { layers { type: TANH } }
                                           test_net_param {}
                                           test_net_param { layers { type: MVN } }
                                           solver_type: RMSPROP)");
  Upgrade(solver);
  EXPECT_EQ(solver.param.type(), "RMSProp");
  EXPECT_EQ(solver.origin.Field("type").line(), 5);
  EXPECT_EQ(solver.param.net_param().layer(0).type(), "ReLU");
  EXPECT_EQ(solver.param.train_net_param().layer(0).type(), "TanH");
  EXPECT_EQ(solver.param.test_net_param(1).layer(0).type(), "MVN");
  EXPECT_EQ(solver.origin.Field("test_net_param", 1).Entries("layer").at(0).line(), 4);
  EXPECT_THAT(ErrorOf([] { ParseSolver("type: 'SGD' solver_type: ADAM"); }), Mentions({"both given"}));
}

}  // namespace
}  // namespace framework::test
