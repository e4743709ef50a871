// SituationCrf's published nets. They come without weights, and with labels for four images.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <regex>
#include <string>

#include "framework/solver.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"
#include "tests/support/tensor.hpp"
#include "tests/support/zoo.hpp"

namespace framework::test {
namespace {

// With all scores at zero, the first loss is log(frames) - log(references).
constexpr float kFirstLoss = 28.0041F;

// A working directory with the published files, in which network.prototxt reads the four examples.
class Published : public ScratchDir {
 public:
  explicit Published(const std::filesystem::path& zoo) {
    std::filesystem::create_directory_symlink(zoo / "of500", "of500");
    CopyContentsOf(zoo / "of500_crf_1024");
    Edit("network.prototxt", R"(of500_\w+\.tab\.trimmed)", "examples.tab");
    Edit("solver.prototxt", "of500_gpu_check2/", "");
    // A batch of 64 would keep a CPU busy for minutes.
    if (CurrentDevice() == Device::kCpu) Edit("network.prototxt", R"(batch_size: \d+)", "batch_size: 1");
  }

  static void Edit(const char* file, const char* pattern, const char* replacement) {
    WriteFile(file, std::regex_replace(ReadFile(file), std::regex(pattern), replacement));
  }
};

std::int64_t BatchOf(const Net& net) { return net.layer("data").source()->batch_size(); }

// The prototxt leaves its convolutions at zero, for pretrained weights to replace.
void FillConvolutions(const Net& net) {
  std::uint64_t seed = 0;
  for (const auto& layer : net.layers()) {
    if (layer->type() != "Convolution") continue;
    Blob& weights = *layer->blobs()[0];
    const float bound = std::sqrt(3 / static_cast<float>(weights.count(1)));
    const std::vector<float> noise = Uniform({10007}, ++seed, -bound, bound).values;
    for (std::size_t i = 0; float& weight : weights.mutable_values()) weight = noise[i++ % noise.size()];
  }
}

TEST_ON_DEVICES(SituationZoo, TrainsWithThePublishedSolver) {
  const auto zoo = ZooPathOrSkip("situation");
  if (!zoo) return;
  const Published files(*zoo);
  Solver solver("solver.prototxt", {.keep_all_blobs = false});
  const auto batch = static_cast<float>(BatchOf(*solver.net()));
  EXPECT_THAT(ErrorOf([&] { solver.Step(1); }), testing::ContainsRegex("conv1_1.*start at 0.*--weights"));
  FillConvolutions(*solver.net());
  solver.Step(1);
  EXPECT_NEAR(solver.smoothed_loss() / batch, kFirstLoss, 1e-4);
  EXPECT_GT(Parameter(*solver.net(), "value-frame/1").values()[217], 0) << "the bias of jumping";
  if (CurrentDevice() == Device::kCpu) return;
  solver.Step(5);
  EXPECT_LT(solver.smoothed_loss() / batch, kFirstLoss - 1e-4);
}

// Random weights are enough to learn four images.
TEST_ON_GPU(SituationZoo, LearnsItsFourExamples) {
  const auto zoo = ZooPathOrSkip("situation");
  if (!zoo) return;
  const Published files(*zoo);
  Solver solver(ParseSolver(R"(net: "network.prototxt" type: "Adam" base_lr: 3e-5 lr_policy: "fixed" precision: BF16
                               random_seed: 1 test_iter: 1 test_interval: 1000000 test_initialization: false)"),
                {.keep_all_blobs = false});
  FillConvolutions(*solver.net());
  Net& test = *solver.test_nets()[0];
  const auto score = [&](const char* name) { return test.blob(name).values()[0]; };
  do {
    solver.Step(25);
    test.Forward();
  } while (score("top1-value") < 1 && solver.iter() < 1000);
  testing::Test::RecordProperty("iterations", Text(solver.iter()));
  EXPECT_EQ(score("top1-verb"), 1);
  EXPECT_EQ(score("top1-value"), 1);
}

TEST_ON_DEVICES(SituationZoo, TestPrintsFourteenScores) {
  const auto zoo = ZooPathOrSkip("situation");
  if (!zoo) return;
  const Published files(*zoo);
  // This bias makes the verb of every image "jumping".
  const auto donor = std::make_unique<Net>("network.prototxt", NetOptions{.phase = caffe::TEST});
  Parameter(*donor, "value-frame/1").mutable_values()[217] = 1;
  donor->SaveWeights("verbs.caffemodel");
  const Outcome outcome = RunTool(Text("test --model network.prototxt --weights verbs.caffemodel --iterations 1",
                                       CurrentDevice() == Device::kGpu ? " --gpu 0" : ""));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const char* top : {"top1-", "top5-"}) {
    EXPECT_THAT(outcome.err, testing::HasSubstr(Text("] ", top, "verb = 1\n")));
    for (const char* measure : {"value", "value-any", "value-full"}) {
      EXPECT_THAT(outcome.err, testing::HasSubstr(Text("] ", top, measure, " = ")));
      EXPECT_THAT(outcome.err, testing::HasSubstr(Text("] ", top, "*gtverb-", measure, " = ")));
    }
  }
}

TEST_ON_DEVICES(SituationZoo, DeploysUnedited) {
  const auto zoo = ZooPathOrSkip("situation");
  if (!zoo) return;
  const Published files(*zoo);
  Net net("deploy.prototxt", {.phase = caffe::TEST});
  EXPECT_EQ(net.Forward(), 0);
  const Tensor frames = Values(net.blob("frame-structure"));
  ASSERT_EQ(frames.shape, (Shape{1, 1, 1, 504 * 7}));
  EXPECT_THAT(std::vector(&frames.values[217 * 7], &frames.values[218 * 7]),
              testing::ElementsAre(217, 0, 0, 0, 0, 0, -1));
  EXPECT_THAT(Values(net.blob("frame-score")), Near(std::vector<float>(504, -kFirstLoss - std::log(3.F))));
}

}  // namespace
}  // namespace framework::test
