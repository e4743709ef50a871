// Insufficient memory, GPU faults, values that are not finite, and layers whose two devices disagree.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "framework/core/gpu_memory.hpp"
#include "framework/gpu_options.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/net/inspect/cross_check.hpp"
#include "framework/net/run/executor.hpp"
#include "framework/net/run/memory_need.hpp"
#include "framework/solver.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr std::size_t kMiB = 1 << 20;

class WithOptions {
 public:
  explicit WithOptions(const GpuOptions& options) { SetGpuOptions(options); }
  WithOptions(const WithOptions&) = delete;
  WithOptions& operator=(const WithOptions&) = delete;
  ~WithOptions() { SetGpuOptions({}); }
};

// Copies its bottom, with a flaw that the layer's name selects.
class TestUnsoundLayer final : public PortableLayer {
 public:
  static inline bool armed = false;

 private:
  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }
  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    float* y = armed && name() == "wild" ? nullptr : top[0]->mutable_data(device);
    const float gain = armed && name() == "off_forward" ? 1.01F : 1;
    Launch(device, Elements{top[0]->count()}, WeightedSum<float>{y, bottom[0]->data(device), gain});
  }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const float gain = armed && name() == "off_backward" ? 1.01F : 1;
    Launch(device, Elements{top[0]->count()},
           WeightedSum<float>{bottom[0]->mutable_diff(device), top[0]->diff(device), gain});
  }
};
REGISTER_LAYER("TestUnsound", TestUnsoundLayer);

std::string UnsoundNet(const char* flaw) {
  return "force_backward: true\n" + InputLayer("x", {2, 3}) + LayerText("name: 'before' type: 'TanH'", {"x"}, {"y"}) +
         LayerText(Text("name: '", flaw, "' type: 'TestUnsound'"), {"y"}, {"y"}) +
         LayerText("name: 'after' type: 'Sigmoid' loss_weight: 1", {"y"}, {"z"});
}

TEST_ON_DEVICES(CrossCheck, NamesTheFirstLayerThatDiffers) {
  const Device device = CurrentDevice();
  const auto check = [device](const char* flaw) {
    const auto reference = MakeNet(UnsoundNet(flaw), {.plan = Unplanned()});
    const auto candidate = MakeNet(UnsoundNet(flaw), {.plan = Unplanned()});
    const auto use = [](Device which, bool armed) {
      TestUnsoundLayer::armed = armed;
      which == Device::kGpu ? UseGpu(0) : UseCpu();
    };
    CrossCheck({*reference, [&] { use(Device::kCpu, false); }}, {*candidate, [&] { use(device, true); }});
  };
  EXPECT_NO_THROW(check("sound"));
  EXPECT_THAT(ErrorOf([&] { check("off_forward"); }), Mentions({"layer \"off_forward\"", "top \"y\""}));
  EXPECT_THAT(ErrorOf([&] { check("off_backward"); }), Mentions({"layer \"off_backward\"", "gradient of \"y\""}));
}

// A process cannot use the GPU after a fault, so each fault happens in a process of its own.
TEST_ON_GPU(DeliberateFault, NamesItsLayer) {
  const auto fault_in_pass = [](int pass, bool synchronize) {
    SetGpuOptions({.synchronize = synchronize});
    const auto net = MakeNet(UnsoundNet("wild"));
    TestUnsoundLayer::armed = false;
    for (int i = 0; i < pass; ++i) net->Forward();
    TestUnsoundLayer::armed = true;
    std::cerr << ErrorOf([&] { net->Forward(); });
    std::_Exit(0);
  };
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  EXPECT_EXIT(fault_in_pass(0, false), testing::ExitedWithCode(0), "layer \"wild\".*illegal memory access");
  EXPECT_EXIT(fault_in_pass(4, true), testing::ExitedWithCode(0), "layer \"wild\".*illegal memory access");
  EXPECT_EXIT(fault_in_pass(4, false), testing::ExitedWithCode(0), "illegal memory access.*--synchronize");
}

TEST_ON_DEVICES(Divergence, NamesTheFirstLayerWithValuesThatAreNotFinite) {
  const std::string net = InputLayer("x", {2, 3}) +
                          LayerText(
                              "name: 'dense' type: 'InnerProduct' inner_product_param { num_output: 2 "
                              "bias_filler { value: 2.5 } }",
                              {"x"}, {"y"}) +
                          LayerText("name: 'root' type: 'Power' power_param { power: 0.5 }", {"y"}, {"z"}) +
                          LayerText("name: 'sum' type: 'Reduction' loss_weight: 1", {"z"}, {"loss"});
  Solver solver(ParseSolver(Text("base_lr: 0.5 lr_policy: 'fixed' net_param { ", net, " }"), "solver.prototxt"),
                {.keep_all_blobs = false});
  // The bias goes down by 0.5 / sqrt(bias) a step: 2.18, 1.85, 1.48, 1.07, 0.58, -0.07.
  EXPECT_THAT(ErrorOf([&] { solver.Step(20); }), Mentions({"NaN at iteration 6", "from layer \"root\" (Power"}));
}

TEST(ByteSize, ParsesWhatPeopleWrite) {
  EXPECT_EQ(ParseByteSize("4GB"), 4096 * kMiB);
  EXPECT_EQ(ParseByteSize("1.5 GiB"), 1536 * kMiB);
  EXPECT_EQ(ParseByteSize("512m"), 512 * kMiB);
  EXPECT_EQ(ParseByteSize("0"), 0);
  for (const char* text : {"", "4000", "-1GB", "GB", "4 gallons", "1e30TB", "nanGB"}) {
    EXPECT_THAT(ErrorOf([&] { ParseByteSize(text); }), Mentions({"like 4GB"})) << text;
  }
}

TEST(MemoryNeed, ShrinksTheWorkspaceAndThenSaysWhatFits) {
  const MemoryNeed need{.parameters = 100 * kMiB, .activations = 1948 * kMiB, .backward = true, .batch = 12};
  EXPECT_EQ(WorkspaceLimitFor(need, 4096 * kMiB), 128 * kMiB);
  EXPECT_EQ(WorkspaceLimitFor(need, 2112 * kMiB), 16 * kMiB);
  EXPECT_THAT(ErrorOf([&] { WorkspaceLimitFor(need, 1024 * kMiB); }),
              Mentions({"needs 2.0 GiB", "1.0 GiB are free", "batch_size 4 in place of 12", "iter_size by 3"}));
  EXPECT_THAT(ErrorOf([&] { WorkspaceLimitFor(need, 200 * kMiB); }), Mentions({"even a batch of 1"}));
}

TEST_ON_GPU(MemoryNeed, ARefusedNetRunsAgainWithTheBatchThatFits) {
  const WithOptions options({.memory_limit = gpu::BytesHeld() + 256 * kMiB});
  const auto copy = [](const char* from, const char* to) {
    return LayerText(Text("name: '", to, "' type: 'Tile' tile_param { tiles: 1 }"), {from}, {to});
  };
  const auto net = MakeNet(InputLayer("x", {64, 1024, 1024}) + copy("x", "a") + copy("a", "y"), {.plan = Planned()});
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }),
              Mentions({"needs 768.0 MiB", "memory limit", "\"x\" (64 x 1024 x 1024, 256.0 MiB)", "batch_size 16"}));
  net->blob("x").Reshape({16, 1024, 1024});
  EXPECT_NO_THROW(net->Forward());
}

}  // namespace
}  // namespace framework::test
