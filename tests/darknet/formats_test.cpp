// Cfg and weights files, and the solver that a cfg describes. The conformance cases check the values.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/schedule.hpp"
#include "framework/families/darknet/weight_average.hpp"
#include "framework/families/darknet/weights.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "framework/net/internals.hpp"
#include "framework/solver.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"

namespace framework::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// This section takes five lines, so the sections after it start on line 6.
constexpr char kNet[] = "[net]\nwidth=8\nheight=8\nchannels=2\nbatch=2\n";
constexpr char kNormalized[] = "[convolutional]\nfilters=6\nsize=3\npad=1\nbatch_normalize=1\nactivation=leaky\n";
constexpr char kHead[] = "[convolutional]\nfilters=6\nactivation=linear\n[yolo]\nclasses=1\nanchors=3,4\n";

std::unique_ptr<Net> CfgNet(const std::string& sections, NetOptions options = {.phase = caffe::TRAIN}) {
  options.seed = 1;
  return std::make_unique<Net>(ParseNet(kNet + sections, "net.cfg"), options);
}

void Feed(const Net& net) { SetValues(net.blob("data"), Uniform(net.blob("data").shape(), 3)); }

float LargestGradient(const Net& net, const char* parameter) {
  float largest = 0;
  for (const float gradient : Parameter(net, parameter).gradients()) largest = std::max(largest, std::abs(gradient));
  return largest;
}

TEST(DarknetCfg, NamesTheLineAndKeyOfAMistake) {
  const std::vector<std::pair<const char*, const char*>> mistakes = {
      {"[conv]\nxnor=1", "net.cfg:7: [convolutional] xnor=1 is not supported"},
      {"[conv]\nshare_index=0", "share_index=0 is too large"},
      {"[max]\n[conv]\nshare_index=0", "share_index=0 has to name a [convolutional]"},
      {"[conv]\n[shortcut]\nfrom=0\nweights_type=per_pixel", "weights_type=per_pixel is not supported"},
      {"[conv]\n[max]\nstride_x=2\n[shortcut]\nfrom=0", "cannot combine layer_1 (1 x 8 x 4) with layer_0"},
      {"[crop]\ncrop_height=9", "crop_height=9 is too large"},
      {"[connected]\n[detection]", "has to have 294 values for each image"},
      {"[region]\ncoords=5", "coords=5 is not supported"},
      {"[gru]", "net.cfg:6: [gru] is not supported"},
      {"[conv]\nactivation=leeky", "activation=leeky is not supported; use one of"},
      {"[conv]\nfilters=many", "filters=many has \"many\" in place of a finite number"},
      {"[conv]\nfilters=0", "filters=0 is too small"},
      {"[conv]\nfilters=1e30", "filters=1e30 is too large"},
      {"[conv]\nfilters 4", "net.cfg:7: \"filters4\" is not of the form key=value"},
      {"[conv]\nsize=3\ndilation=2", "dilation=2 needs an odd size and pad=1"},
      {"[conv]\nsize=9", "net.cfg:6: [convolutional] is left with no cells"},
      {"[upsample]\nstride=-2", "stride=-2 is too small"},
      {"[conv]\n[route]\nlayers=-2", "layers=-2 names section -1"},
      {"[conv]\n[route]\nlayers=1", "layers=1 names section 1, but this is section 1"},
      {"[conv]\n[max]\nstride=2\n[route]\nlayers=0,1", "cannot combine layer_0 (1 x 8 x 8) with layer_1 (1 x 4 x 4)"},
      {"[conv]\nfilters=255\n[yolo]\nclasses=3\nnum=6\nmask=0,1,2", "but layer_0 has 255; set filters=24"},
      {"[conv]\nfilters=25\n[yolo]\nmask=3", "mask=3 names anchor 3"},
      {"[conv_lstm]", "does not keep the height and width"},
      {"[reorg]\nstride=2", "net.cfg:6: layer \"layer_0\" (Reorg)"},
      {"", "has no layers"}};
  for (const auto& mistake : mistakes) EXPECT_THAT(ErrorOf([&] { CfgNet(mistake.first); }), HasSubstr(mistake.second));
  EXPECT_THAT(ErrorOf([] { ParseNet("[net]\nwidth=8\nchannels=3\n[conv]"); }), HasSubstr("[net] height is missing"));
  EXPECT_THAT(ErrorOf([] { ParseNet("[conv]\n[net]"); }), HasSubstr("starts with [net]"));
  EXPECT_THAT(ErrorOf([] { ParseSolver(kNet); }), HasSubstr("caffe darknet detector train"));
}

TEST(DarknetCfg, StopsOnlyTrainingForWhatOnlyTrainingReads) {
  const std::vector<std::pair<std::string, const char*>> cfgs = {
      {"[conv]\ngrad_centr=1", "net.cfg:7"},
      {"adversarial_lr=1\n[conv]", "adversarial_lr=1 is not supported in training"},
      {Text(kHead, "iou_loss=siou"), "iou_loss=siou is not supported"},
      {"[conv]\n[cost]\ntype=wgan", "type=wgan is not supported"},
      {Text(kHead, "[contrastive]\nyolo_layer=-1"), "[contrastive] is not supported in training"}};
  for (const auto& cfg : cfgs) {
    EXPECT_THAT(ErrorOf([&] { CfgNet(cfg.first); }), HasSubstr(cfg.second));
    EXPECT_NO_THROW(CfgNet(cfg.first, {.phase = caffe::TEST})->Forward());
  }
}

TEST(DarknetCfg, PassesNoGradientThroughASectionThatIsOnlyForward) {
  const auto net = CfgNet(Text(kNormalized, kNormalized, "onlyforward=1\n", kHead));
  Feed(*net);
  net->Forward();
  net->Backward();
  EXPECT_EQ(LargestGradient(*net, "layer_0/0"), 0);
  EXPECT_EQ(net->layer("layer_1").param().param(0).lr_mult(), 0);
  EXPECT_GT(LargestGradient(*net, "layer_2/0"), 0);
}

TEST(DarknetCfg, WarnsOnlyOfKeysThatMeanNothing) {
  const LogCapture log;
  CfgNet(Text("angle=7\nmosaic=1\n", kNormalized, "xnor=0\nfilter=3\n", kHead, "jitter=.3\ntrack_history_size=5\n"));
  EXPECT_THAT(log.Lines("no effect"), ElementsAre(HasSubstr("net.cfg:15: [convolutional] has no key \"filter\"")));
}

TEST(DarknetCfg, BecomesLayersThatFuse) {
  const auto steps = [](caffe::Phase phase) {
    const auto net = CfgNet(Text(kNormalized, kHead), {.phase = phase, .plan = Planned()});
    std::vector<std::size_t> sizes;
    for (const Step& step : ExecutorOf(*net).PlanFor(CurrentDevice()).steps) {
      if (!step.parts.empty()) sizes.push_back(step.parts.size());
    }
    return sizes;
  };
  EXPECT_THAT(steps(caffe::TRAIN), ElementsAre(3));  // BatchNorm, Scale and ReLU are fused.
  EXPECT_THAT(steps(caffe::TEST), ElementsAre(4));   // The convolution joins them.
}

TEST_ON_DEVICES(DarknetCfg, KeepsMovingAveragesAndCountsImages) {
  const auto net = CfgNet("[conv]\nbatch_normalize=1\n");
  SetValues(Parameter(*net, "layer_0/0"), {{1, 2, 1, 1}, {1, 2}});
  SetValues(net->blob("data"), Filled({2, 2, 8, 8}, 1));
  darknet::SetImagesSeen(*net, (std::uint64_t{1} << 33) - 3);
  for (int pass = 0; pass < 4; ++pass) net->Forward();
  EXPECT_THAT(Values(*net->layer("layer_0/norm").blobs()[0]), Near({3 * (1 - std::pow(0.99F, 4.F))}, 1e-6F));
  EXPECT_THAT(Values(*net->layer("layer_0/norm").blobs()[2]), Near({1}, 0));
  EXPECT_EQ(darknet::ImagesSeen(*net), (std::uint64_t{1} << 33) + 5);
}

TEST_ON_DEVICES(DarknetCfg, HoldsGradientsBackForSomeIterationsOnEveryWay) {
  const auto net = CfgNet(Text(kNormalized, kNormalized, "stopbackward=3\n[route]\nlayers=0,1\n", kHead));
  Feed(*net);
  for (int iteration = 1; iteration <= 4; ++iteration) {
    net->Forward();
    net->Backward();
    EXPECT_EQ(LargestGradient(*net, "layer_0/0") > 0, iteration > 3);
    EXPECT_EQ(LargestGradient(*net, "layer_1/0") > 0, iteration > 3);
    EXPECT_GT(LargestGradient(*net, "layer_3/0"), 0);
  }
  CfgNet(Text(kNormalized, "stopbackward=3\n", kHead), {.phase = caffe::TEST})->Forward();
}

TEST(DarknetCfg, FreezesAndScalesRates) {
  const auto net = CfgNet(Text(kNormalized, kNormalized, "stopbackward=1\n", kNormalized, "learning_rate=0.5\n"));
  EXPECT_EQ(net->layer("layer_0").param().param(0).lr_mult(), 0);
  EXPECT_EQ(net->layer("layer_1/scale").param().param(1).lr_mult(), 0);
  EXPECT_EQ(net->layer("layer_2").param().param(0).lr_mult(), 0.5);
  EXPECT_TRUE(net->layer("layer_0/norm").param().batch_norm_param().use_global_stats());
  EXPECT_FALSE(net->layer("layer_1/norm").param().batch_norm_param().has_use_global_stats());
}

TEST(DarknetWeights, SurviveEveryFormatByteForByte) {
  const ScratchDir scratch;
  for (const char* name : {"layers/connected", "lstm/time_steps_peephole_bn", "region/mini_yolov2", "more/crnn",
                           "more/local", "more/shared_weights", "more/shortcut_weights", "more/small_sections"}) {
    const std::string stem = SourceDir() / "tests/conformance/darknet" / name;
    std::string last = stem + ".weights";
    for (const char* next : {"net.caffemodel", "net.h5", "net.weights"}) {
      Net net(stem + ".cfg");
      net.LoadWeights(last);
      net.SaveWeights(last = next);
    }
    EXPECT_TRUE(ReadFile(last) == ReadFile(stem + ".weights")) << name;
  }
}

TEST(DarknetWeights, MayEndOnlyBetweenSections) {
  const ScratchDir scratch;
  const auto net = CfgNet(Text(kNormalized, kHead));
  constexpr int kFirstSection = 4 * 6 + 6 * 2 * 3 * 3;
  const Tensors before = ParameterValues(*net);
  darknet::WriteWeightsFile("short.weights", {.values = std::vector(kFirstSection + 5, 1.F)});
  EXPECT_THAT(ErrorOf([&] { net->LoadWeights("short.weights"); }),
              Mentions({"net.cfg:12", "layer_1", "needs 42 values", "short.weights ends after 5"}));
  EXPECT_EQ(ParameterValues(*net), before);

  darknet::WriteWeightsFile("net.conv.1", {.values = std::vector(kFirstSection, 1.F)});
  EXPECT_THAT(net->LoadWeights("net.conv.1").left_alone, ElementsAre("layer_1"));
  WriteFile("odd.weights", ReadFile("net.conv.1") + "xy");
  EXPECT_THAT(ErrorOf([&] { net->LoadWeights("odd.weights"); }), HasSubstr("ends after 0"));
  WriteFile("stub.weights", ReadFile("net.conv.1").substr(0, 15));
  EXPECT_THAT(ErrorOf([&] { net->LoadWeights("stub.weights"); }), HasSubstr("lacks the whole header"));
  const auto other = MakeNet(InputLayer("x", {1, 2}) + LayerText(R"(type: "PReLU")", {"x"}, {"y"}));
  EXPECT_THAT(ErrorOf([&] { other->SaveWeights("other.weights"); }), HasSubstr("no place for its parameters"));
}

TEST(DarknetWeights, TakeNoValuesForWhatIsNotToBeLoaded) {
  const ScratchDir scratch;
  const auto net = CfgNet("[conv]\ndontload=1\n[conv]\nbatch_normalize=1\ndontloadscales=1\n[conv]\n");
  darknet::WriteWeightsFile("net.weights", {.values = {1, 2, 3, 4}});
  EXPECT_THAT(net->LoadWeights("net.weights").left_alone, ElementsAre("layer_0"));
  EXPECT_THAT(Values(Parameter(*net, "layer_1/0")), Near({2}));
  EXPECT_THAT(Values(*net->layer("layer_1/scale").blobs()[0]), Near({1}));
  EXPECT_THAT(Values(Parameter(*net, "layer_2/0")), Near({4}));
}

TEST(DarknetWeights, LoadUnderTheHeadersOfOtherWriters) {
  const ScratchDir scratch;
  const auto net = CfgNet("[avgpool]\n[connected]\noutput=2\n");
  const auto load = [&](std::vector<float> words) {
    words.insert(words.end(), {7, 8, 1, 2, 3, 4});
    WriteFile("net.weights", {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(float)});
    net->LoadWeights("net.weights");
    return Values(Parameter(*net, "layer_1/0"));
  };
  EXPECT_THAT(load({0, 0, 0, 0}), Near({1, 2, 3, 4}));
  EXPECT_THAT(load({0, 0, 0, 0, 0}), Near({1, 2, 3, 4}));
  EXPECT_THAT(load({0.01, 0.9, 0.0005, 0}), Near({1, 3, 2, 4}));  // The oldest files hold the transpose.
  WriteFile("net.weights", std::string(40, '\0'));
  EXPECT_THAT(ErrorOf([&] { net->LoadWeights("net.weights"); }), HasSubstr("nothing but zeros"));
}

// Two groups are two LSTMs side by side. In each array of the file, the first group's half comes first.
TEST(DarknetWeights, FillAGroupedLstmGateByGate) {
  const ScratchDir scratch;
  constexpr char kLstm[] = "[conv_lstm]\nsize=1\npeephole=1\noutput=";
  constexpr int kArrays = 2 * 11;  // Each convolution has a bias and a kernel, with one value for each group.
  const std::vector<float> both = Uniform({kArrays, 2}, 5).values;
  std::vector<float> second(kArrays);
  for (int i = 0; i < kArrays; ++i) second[i] = both[2 * i + 1];
  const auto run = [](const std::string& sections, const std::vector<float>& values) {
    const auto net = CfgNet(sections, {.phase = caffe::TEST});
    darknet::WriteWeightsFile("lstm.weights", {.values = values});
    EXPECT_THAT(net->LoadWeights("lstm.weights").left_alone, IsEmpty());
    Feed(*net);
    net->Forward();
    net->Forward();
    return Values(net->blob("layer_2"));
  };
  constexpr char kSecondHalf[] = "\n[route]\nlayers=-1\ngroups=2\ngroup_id=1\n";
  EXPECT_TRUE(Agree(run(Text("[max]\n", kLstm, "2\ngroups=2", kSecondHalf), both),
                    run(Text("[max]", kSecondHalf, kLstm, 1), second), 1e-5));
}

SolverDefinition SolverOf(const std::string& keys) {
  return darknet::TranslateSolver(darknet::ParseCfg(Text(kNet, keys, "\nmax_batches=100\n[conv]"), "net.cfg"));
}

TEST(DarknetSolver, FollowsEveryPolicy) {
  // Returns the learning rate of iteration k, counted from 1, for a cfg with learning_rate=1.
  const auto rate = [](const char* keys, int k) {
    return 2 * darknet::LearningRate(SolverOf(Text("learning_rate=1\n", keys)).param, k - 1);
  };
  EXPECT_DOUBLE_EQ(rate("burn_in=10", 5), 1. / 16);
  EXPECT_DOUBLE_EQ(rate("burn_in=10", 10), 1);
  EXPECT_DOUBLE_EQ(rate("policy=poly\npower=2", 50), 0.25);
  constexpr char kSteps[] = "policy=steps\nsteps=-1, 10,20 # a remark, with a comma\nscales=2,.25";
  EXPECT_DOUBLE_EQ(rate(kSteps, 9), 2);
  EXPECT_DOUBLE_EQ(rate(kSteps, 10), 0.5);
  EXPECT_DOUBLE_EQ(rate(kSteps, 30), 0.5);
  EXPECT_DOUBLE_EQ(rate("policy=step\nstep=10\nscale=.5", 20), 0.25);
  EXPECT_DOUBLE_EQ(rate("policy=exp\ngamma=.5", 3), 0.125);
  EXPECT_DOUBLE_EQ(rate("policy=sigmoid\nstep=7\ngamma=2", 8), 1 / (1 + std::exp(2)));
  constexpr char kWaves[] = "policy=sgdr\nsgdr_cycle=10\nlearning_rate_min=.5";
  EXPECT_DOUBLE_EQ(rate(kWaves, 10), 0.5);
  EXPECT_DOUBLE_EQ(rate(kWaves, 20), 0.75);
  EXPECT_DOUBLE_EQ(rate(kWaves, 30), 0.5);
  EXPECT_DOUBLE_EQ(rate("policy=sgdr\nsgdr_cycle=10\nsgdr_mult=1\nlearning_rate_min=0", 35), 0.5);
  EXPECT_THAT(ErrorOf([] { SolverOf("policy=random"); }), HasSubstr("net.cfg:6: [net] policy=random is not supported"));
  EXPECT_THAT(ErrorOf([] { SolverOf("policy=steps"); }), HasSubstr("steps is missing"));
}

// Trains one 1 x 1 convolution on an input of ones, towards 0. Returns its kernel before and after each iteration.
std::vector<Tensor> Kernels(const char* net_keys, const char* keys, int iterations) {
  const darknet::Cfg cfg = darknet::ParseCfg(Text(kNet, "max_batches=9\nlearning_rate=.1\n", net_keys,
                                                  "\n[avgpool]\n[conv]\nactivation=linear\n", keys, "\n[cost]"),
                                             "net.cfg");
  SolverDefinition definition = darknet::TranslateSolver(cfg);
  *definition.param.mutable_train_net_param() = darknet::TranslateNet(cfg).param;
  Solver solver(definition);
  SetValues(solver.net()->blob("data"), Filled({2, 2, 8, 8}, 1));
  Blob& kernel = Parameter(*solver.net(), "layer_1/0");
  SetValues(kernel, {kernel.shape(), {2, -1}});
  std::vector<Tensor> kernels = {Values(kernel)};
  for (int i = 0; i < iterations; ++i) {
    solver.Step(1);
    kernels.push_back(Values(kernel));
  }
  return kernels;
}

TEST_ON_DEVICES(DarknetSolver, HonoursTheKeysThatChangeAnUpdate) {
  EXPECT_THAT(Kernels("decay=0", "", 1)[1], Near({1.9, -1.1}));
  EXPECT_THAT(Kernels("decay=0", "clip=1.5", 1)[1], Near({1.5, -1.1}));
  EXPECT_THAT(Kernels("adam=1\ndecay=2", "", 1)[1], Near({1.9, -0.9}, 1e-4F));  // The decay outweighs the gradient.
  EXPECT_THAT(Kernels("", "train_only_bn=1", 1)[1], Near({2, -1}));
  for (const auto& [net_keys, keys] : {std::pair{"", "dont_update=2"}, {"burn_in=1", "burnin_update=3"}}) {
    const std::vector<Tensor> kernels = Kernels(net_keys, keys, 3);
    EXPECT_EQ(kernels[2], kernels[0]);
    EXPECT_THAT(kernels[3], Near({1.9, -1.1}, 1e-4F));
  }
}

TEST_ON_DEVICES(DarknetSolver, AveragesTheWeightsFromHalfwayUntilAThousandBeforeTheEnd) {
  const auto net = CfgNet("[conv]\n");
  Blob& bias = Parameter(*net, "layer_0/1");
  darknet::WeightAverage average(*net, 0.75F, 2006);
  for (int iteration = 1002; iteration <= 1006; ++iteration) {
    SetValues(bias, {{1}, {static_cast<float>(iteration - 1003) * 16}});
    average.Update(iteration - 1, iteration);
    EXPECT_EQ(average.has_started(), iteration >= 1003);
  }
  EXPECT_THAT(Values(bias), Near({11}));
  SetValues(bias, {{1}, {5}});
  average.Update(1006, 1007);
  average.WithAverage([&] { EXPECT_THAT(Values(bias), Near({11})); });
  EXPECT_THAT(Values(bias), Near({5}));
}

// The only weight has a gradient of 1 in each of two passes, each of one row.
TEST_ON_DEVICES(DarknetSolver, KeepsTheRateOutOfTheMomentumAndDividesByTheClipsLength) {
  SolverDefinition definition = SolverOf(
      "subdivisions=2\nlearning_rate=1\nmomentum=.5\ndecay=0\npolicy=steps\nsteps=2,3\nscales=.1,1\nseq_scales=1,.5");
  *definition.param.mutable_train_net_param() =
      ParseNet(R"(layer { name: "w" type: "Parameter" top: "w" loss_weight: 1 parameter_param { shape { dim: 1 } } })")
          .param;
  Solver solver(definition);
  solver.Step(3);
  EXPECT_THAT(Values(Parameter(*solver.net(), "w/0")), Near({-(1 + 0.1F * 1.5F + 0.1F * (0.75F + 0.5F))}));
}

}  // namespace
}  // namespace framework::test
