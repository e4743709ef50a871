// Compares the CPU's fast convolutions with im2col, and tests their blob layout and their threads.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "framework/core/buffer.hpp"
#include "framework/core/threads.hpp"
#include "framework/kit/portable.hpp"
#include "framework/kit/random.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

std::string Convolution(std::string_view fields, std::string_view type = "Convolution") {
  return Text("layer { name: 'y' type: '", type, "' bottom: 'x' top: 'y' convolution_param { ", fields, " } }\n");
}

constexpr char kRelu[] = "layer { name: 'relu' type: 'ReLU' bottom: 'y' top: 'y' }\n";

// Compares a net with its eager im2col version. The second pass has new weights, which every weight cache has to
// notice.
void ExpectLikeColumns(const Shape& shape, const std::string& layers, bool backward = true) {
  const std::string text = Text(backward ? "force_backward: true\n" : "", InputLayer("x", shape), layers);
  const auto fast = MakeNet(text, {.plan = Planned()});
  const auto reference = MakeNet(text, {.plan = Unplanned()});
  for (const int pass : {0, 1}) {
    const auto run = [&](Net& net) {
      RandomizeParameters(net, pass);
      SetValues(net.blob("x"), Uniform(shape, pass));
      return RunPass(net, pass);
    };
    ASSERT_TRUE(Agree(run(*fast), run(*reference), 2e-5)) << text;
  }
}

TEST(CpuConvolution, TilesOfThreeByThreeAgreeWithColumns) {
  for (const char* pad : {"pad: 0", "pad: 1", "pad_h: 2 pad_w: 1"}) {
    ExpectLikeColumns({2, 32, 17, 22}, Convolution(Text("num_output: 64 kernel_size: 3 ", pad)));
  }
  // This is large enough for its tiles to take several rounds.
  ExpectLikeColumns({3, 64, 41, 39}, Convolution("num_output: 64 kernel_size: 3 pad: 1"));
  ExpectLikeColumns({2, 64, 14, 15}, Convolution("num_output: 32 kernel_size: 3", "Deconvolution"));
}

TEST(CpuConvolution, OneByOneAgreesWithColumnsForAnyNumberOfPixels) {
  for (const int pixels : {1, 2, 5, 7, 8, 15, 1100}) {
    ExpectLikeColumns({1, 32, 1, pixels}, Convolution("num_output: 64 kernel_size: 1"));
  }
}

TEST(CpuConvolution, RandomGeometriesAgreeWithColumns) {
  for (int seed = 0; seed < 150; ++seed) {
    RandomStream random(7, seed);
    const auto one_of = [&](std::initializer_list<int> sizes) {
      return std::data(sizes)[random.Below(std::ssize(sizes))];
    };
    const int groups = one_of({1, 1, 1, 2, 8, 19});
    const bool depthwise = groups > 2;
    Shape shape{one_of({1, 3}), std::int64_t{groups} * (depthwise ? 1 : one_of({1, 3, 8, 12, 24}))};
    std::string fields = Text("group: ", groups, " num_output: ", groups * (depthwise ? 1 : one_of({1, 5, 8, 20, 40})));
    for (int axes = one_of({1, 2, 2, 2, 2, 3}); axes > 0; --axes) {
      const int kernel = one_of({1, 2, 3, 3, 5});
      const int dilation = one_of({1, 1, 1, 2});
      const int pad = one_of({0, 0, 1, 1, 2, 3});
      shape.push_back(std::max((kernel - 1) * dilation + 1 - 2 * pad, 1) + one_of({0, 1, 4, 9}));
      fields +=
          Text(" kernel_size: ", kernel, " dilation: ", dilation, " pad: ", pad, " stride: ", one_of({1, 1, 2, 3}));
    }
    ExpectLikeColumns(shape, Convolution(fields));
  }
}

TEST(CpuConvolution, NarrowGroupsAgreeWithColumns) {
  for (const int group : {1, 2, 4, 8, 16}) {
    for (const char* window : {"kernel_size: 3 pad: 1", "kernel_size: 3 stride: 2", "kernel_size: 5 pad: 2",
                               "kernel_size: 5 pad: 2 stride: 2", "kernel_size: 7 pad: 3"}) {
      for (const int groups : {7, 32}) {
        const std::string fields = Text("num_output: ", group * groups, " group: ", groups, ' ', window);
        ExpectLikeColumns({2, std::int64_t{group} * groups, 6, 19}, Convolution(fields));
      }
    }
  }
}

TEST(CpuConvolution, AppliesAnyActivationAfterAFoldedScale) {
  for (const char* window : {"kernel_size: 1", "kernel_size: 3 pad: 1", "kernel_size: 3 group: 40"}) {
    for (const char* type : {"ReLU6", "Swish", "HardSwish", "Mish"}) {
      ExpectLikeColumns({2, 40, 9, 11},
                        Convolution(Text("num_output: 40 ", window)) +
                            Text("layer { name: 'scale' type: 'Scale' bottom: 'y' top: 'y' }\n",
                                 "layer { name: 'last' type: '", type, "' bottom: 'y' top: 'y' }"),
                        /*backward=*/false);
    }
  }
}

TEST(CpuConvolution, SmallOnesAgreeWithColumnsForAnyNumberOfOutputs) {
  for (int outputs = 1; outputs <= 35; ++outputs) {
    ExpectLikeColumns({2, 3, 9, outputs + 2}, Convolution(Text("kernel_size: 3 num_output: ", outputs)) + kRelu,
                      /*backward=*/false);
  }
}

// These windows reach each convolution method in turn, and the last is depthwise.
constexpr const char* kWindows[] = {"kernel_size: 3 pad: 1", "kernel_size: 1", "kernel_size: 5 pad: 2",
                                    "kernel_size: 3 pad: 2 dilation: 2", "kernel_size: 3 pad: 1 group: 32"};

TEST(CpuConvolution, AddsAResidualAndRectifies) {
  for (const char* window : kWindows) {
    ExpectLikeColumns({1, 32, 24, 23},
                      Convolution(Text("num_output: 32 ", window)) + FormatLayer("x", "residual") +
                          "layer { name: 'sum' type: 'Eltwise' bottom: 'y' bottom: 'residual' top: 'z' }\n"
                          "layer { name: 'relu' type: 'ReLU' bottom: 'z' top: 'z' relu_param { negative_slope: 0.1 } }",
                      /*backward=*/false);
  }
}

TEST(CpuConvolution, AFusedReluDoesNotHideNaN) {
  for (const char* window : kWindows) {
    const auto net = MakeNet(InputLayer("x", {1, 32, 24, 24}) + Convolution(Text("num_output: 32 ", window)) + kRelu);
    RandomizeParameters(*net, 0);
    net->blob("x").mutable_values().back() = std::numeric_limits<float>::quiet_NaN();
    net->Forward();
    EXPECT_TRUE(std::isnan(net->blob("y").values().back())) << window;
    EXPECT_FALSE(std::isnan(net->blob("y").values().front())) << window;
  }
}

TEST(CpuLayout, UsersReadAndWritePlainArraysWhateverLayersUse) {
  const auto net = MakeNet(InputLayer("x", {1, 2, 1, 3}) + FormatLayer("x", "y") + FormatLayer("y", "z"));
  Blob& y = net->blob("y");
  EXPECT_EQ(y.format(Device::kCpu).layout, kWithOnednn ? Layout::kChannelsLast : Layout::kPlain);
  const std::shared_ptr<float> view = y.data_buffer()->View();
  SetValues(net->blob("x"), {{1, 2, 1, 3}, {1, 2, 3, 4, 5, 6}});
  net->Forward();
  EXPECT_THAT(std::vector(view.get(), view.get() + 6), testing::ElementsAre(1, 2, 3, 4, 5, 6));
  view.get()[1] = 9;
  net->ForwardFromTo(2, 2);
  EXPECT_THAT(Values(net->blob("z")).values, testing::ElementsAre(1, 9, 3, 4, 5, 6));
}

TEST(CpuThreads, TheQuotaIsTheLeastOfAGroupAndItsAncestors) {
  const ScratchDir scratch;
  EXPECT_EQ(CpuQuota("."), std::nullopt);
  WriteFile("proc/self/cgroup", "0::/pod/job\n");
  WriteFile("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(CpuQuota("."), std::nullopt);
  WriteFile("sys/fs/cgroup/cpu.max", "800000 100000\n");
  WriteFile("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(CpuQuota("."), 3);
}

TEST(CpuThreads, TheQuotaIsFoundInVersionOneOfControlGroups) {
  const ScratchDir scratch;
  WriteFile("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n");
  WriteFile("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  WriteFile("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CpuQuota("."), std::nullopt);
  WriteFile("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(CpuQuota("."), 1);
}

TEST(CpuThreads, RanksDivideTheCores) {
  const int cores = AvailableCores();
  ShareCoresAmong(2);
  EXPECT_EQ(AvailableCores(), std::max(cores / 2, 1));
  ShareCoresAmong(cores + 1);
  EXPECT_EQ(AvailableCores(), 1);
  ShareCoresAmong(1);
}

TEST(CpuThreads, CanBeChosen) {
  const int by_default = CpuThreads();
  SetCpuThreads(3);
  EXPECT_EQ(CpuThreads(), 3);
  ExpectLikeColumns({2, 32, 20, 20}, Convolution("num_output: 32 kernel_size: 5"));
  SetCpuThreads(0);
  EXPECT_EQ(CpuThreads(), by_default);
  EXPECT_THAT(ErrorOf([] { SetCpuThreads(-2); }), testing::HasSubstr("threads is -2"));
}

}  // namespace
}  // namespace framework::test
