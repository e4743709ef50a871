// check, doctor, and the flags that govern the GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "framework/kit/portable.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"
#include "tests/support/training.hpp"

namespace framework::test {
namespace {

using testing::ContainsRegex;

TEST(CheckCommand, ShowsShapesParametersArithmeticAndMemory) {
  const ScratchDir scratch;
  WriteFile("net.prototxt", ReadFile(SourceDir() / "models/mobilenet/train.prototxt"));
  const Outcome outcome = RunTool("caffe check --model net.prototxt --precision bf16");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, ContainsRegex("\nstem +Convolution +864 +2.775  128 x 32 x 112 x 112\n"));
  // An image takes 569 million multiply-adds.
  EXPECT_THAT(outcome.out, ContainsRegex("\ntotal +4253891 +145\\.[0-9]+\n"));
  // Without cuDNN, convolutions keep their blobs in fp32.
  EXPECT_THAT(outcome.out, ContainsRegex(Text("Training with SGD in bf16 needs about ", kWithCudnn ? "[23]" : "[45]",
                                              "\\.[0-9] GiB")));

  const Outcome cramped = RunTool("caffe check --model net.prototxt --precision bf16 --memory_limit 1GB");
  EXPECT_EQ(cramped.status, 1);
  EXPECT_THAT(cramped.err,
              Mentions({"\"pointwise1\" (128 x 64 x 112 x 112", kWithCudnn ? "batch_size 32" : "batch_size 16",
                        kWithCudnn ? "iter_size by 4" : "iter_size by 8"}));
}

TEST(CheckCommand, NamesAMistake) {
  const ScratchDir scratch;
  WriteFile("net.prototxt", "input: 'x' input_shape { dim: 1 }\nlayer { name: 'a' type: 'Relu' bottom: 'x' top: 'y' }");
  const Outcome outcome = RunTool("caffe check --model net.prototxt");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, Mentions({"net.prototxt:2", "did you mean \"ReLU\"?"}));
  EXPECT_THAT(RunTool("caffe check --model net.prototxt --memory_limit 4").err, Mentions({"--memory_limit", "4GB"}));
}

TEST_ON_GPU(CheckCommand, ComparesTheDevices) {
  const ScratchDir scratch;
  WriteTrainingFiles();
  const Outcome outcome = RunTool("caffe check --model net.prototxt --gpu 0");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, Mentions({"same results on the CPU and on GPU 0"}));
}

TEST(DoctorCommand, SaysWhyThereIsNoCard) {
  const Outcome outcome = RunTool("caffe doctor", {.environment = {"CUDA_VISIBLE_DEVICES="}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, Mentions({"Demitasse ", "Built with"}));
  EXPECT_THAT(outcome.err, ContainsRegex("GPU 0 cannot be used: .*(no GPU|no NVIDIA driver).*\n.*--cpu"));
}

TEST_ON_GPU(DoctorCommand, TriesEveryKindOfWork) {
  const Outcome outcome = RunTool("caffe doctor --gpu 0");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, Mentions({"a kernel: right", "a matrix product: right", "a convolution: right"}));
}

// The convolutions are large enough that their engines would otherwise be timed.
TEST_ON_GPU(Deterministic, AResumedRunEqualsAnUninterruptedOne) {
  const ScratchDir scratch;
  std::string layers = R"(layer { name: "noise" type: "DummyData" top: "x0" top: "target" dummy_data_param {
      shape { dim: [8, 32, 19, 19] } shape { dim: [8, 32, 19, 19] } data_filler { type: "gaussian" } } })";
  for (int i = 0; i < 2; ++i) {
    layers += Text("layer { name: 'conv", i, "' type: 'Convolution' bottom: 'x", i, "' top: 'x", i + 1,
                   "' convolution_param { num_output: 32 kernel_size: 3 pad: 1 weight_filler { type: 'xavier' } } }");
  }
  WriteFile("solver.prototxt",
            Text("base_lr: 1e-5 lr_policy: 'fixed' momentum: 0.9 random_seed: 1 max_iter: 12 snapshot: 5 "
                 "snapshot_prefix: 'run' net_param { ",
                 layers, "layer { name: 'loss' type: 'EuclideanLoss' bottom: 'x2' bottom: 'target' top: 'loss' } }"));
  for (const char* precision : {"fp32", "bf16"}) {
    const std::string train = Text("train --solver solver.prototxt --gpu 0 --deterministic --precision ", precision);
    ASSERT_EQ(RunTool(train).status, 0);
    const std::string whole = ReadFile("run_iter_12.caffemodel");
    ASSERT_EQ(RunTool(train + " --snapshot run_iter_5.solverstate").status, 0);
    EXPECT_TRUE(ReadFile("run_iter_12.caffemodel") == whole) << precision;
  }
}

}  // namespace
}  // namespace framework::test
