// Plugins, in the library and in the commands.
#include "framework/plugin.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <string>

#include "framework/core/ranks.hpp"
#include "framework/core/system.hpp"
#include "framework/net/internals.hpp"
#include "framework/solver.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/process.hpp"

namespace framework::test {
namespace {

using testing::HasSubstr;

constexpr char kSnake[] = "type: 'Snake' snake_param { frequency: 2 }";

std::string Plugin(const std::string& name) { return LibraryFolder() / Text("../tests/plugins/lib", name, ".so"); }

std::string SnakeNet() {
  return "layer { name: 'x' type: 'DummyData' top: 'x' dummy_data_param { shape { dim: [2, 8, 3, 3] } "
         "data_filler { type: 'gaussian' } } }\n" +
         LayerText("name: 'conv' type: 'Convolution' convolution_param { num_output: 8 kernel_size: 3 }", {"x"},
                   {"y"}) +
         LayerText(Text(kSnake, " loss_weight: 1"), {"y"}, {"out"});
}

TEST_ON_DEVICES(Plugin, LayerOfTheKitPassesTheLayerTest) {
  LoadPlugin(Plugin("snake"));
  EXPECT_THAT(Forward(kSnake, {0, 1}), Near({0, 1 + std::sin(2.F) * std::sin(2.F) / 2}));
  EXPECT_THAT(Forward("type: 'Snake'", {1}), Near({1 + std::sin(1.F) * std::sin(1.F)}));
  CheckLayer(kSnake, {.shape = {2, 8, 3, 5}});
}

TEST_ON_GPU(Plugin, LayerOfTheKitRunsInBf16InTheGraph) {
  LoadPlugin(Plugin("snake"));
  const auto net = MakeNet(
      InputLayer("x", {2, 8, 3, 3}) + FormatLayer("x", "y") + LayerText(kSnake, {"y"}, {"z"}) + FormatLayer("z", "out"),
      {.plan = {.precision = Precision::kBf16}});
  for (int pass = 0; pass < 3; ++pass) net->Forward();
  EXPECT_EQ(net->blob("z").format(Device::kGpu), (Format{DataType::kBFloat16, Layout::kChannelsLast}));
  EXPECT_EQ(ExecutorOf(*net).graphs_replayed(), 1);
}

TEST(Plugin, ActivationOfItsOwnPassesTheLayerTest) {
  LoadPlugin(Plugin("plain_plugin"));
  CheckLayer("type: 'Cube'", {.shape = {2, 3, 5}});
}

TEST_ON_GPU(Plugin, KernelThatNvccHasNotCompiledSaysSo) {
  LoadPlugin(Plugin("plain_plugin"));
  EXPECT_THAT(ErrorOf([] { Forward("type: 'Cube'", {2}); }), Mentions({"Cube", "nvcc"}));
}

TEST(Plugin, MistakesInItsFieldsNameTheirLines) {
  LoadPlugin(Plugin("snake"));
  const auto error = [](const char* fields) {
    return ErrorOf([&] { MakeNet(InputLayer("x", {1}) + LayerText(Text("type: 'Snake'\n", fields), {"x"}, {"y"})); });
  };
  EXPECT_THAT(error("snake_param {\nfrequency: -1 }"), Mentions({"net.prototxt:4", "frequency is -1"}));
  EXPECT_THAT(error("snake_param { freqency: 1 }"), Mentions({"net.prototxt:3", "did you mean \"frequency\""}));
  EXPECT_THAT(error("blobs_lr: 1"), HasSubstr("lr_mult"));
}

TEST(Plugin, SourceThatCannotBeDividedIsAnErrorUnderSeveralRanks) {
  LoadPlugin(Plugin("plain_plugin"));
  const auto solver = [] {
    const Solver built(ParseSolver("lr_policy: 'fixed' net_param { layer { name: 'mine' type: 'Ones' top: 'x' } }"));
  };
  EXPECT_NO_THROW(solver());
  SetRanks({.rank = 0, .count = 2});
  const std::string error = ErrorOf(solver);
  SetRanks({});
  EXPECT_THAT(error, Mentions({"\"mine\"", "2 ranks", "SetShard"}));
}

TEST(Plugin, FaultyOnesAreRefused) {
  const ScratchDir scratch;
  const auto error = [](const std::filesystem::path& file) { return ErrorOf([&] { LoadPlugin(file); }); };
  EXPECT_THAT(error("missing.so"), Mentions({"missing.so", "no such file"}));
  WriteFile("text.so", "layer { }");
  EXPECT_THAT(error("text.so"), Mentions({"text.so", "not a shared library"}));
  EXPECT_THAT(error(Plugin("empty_plugin")), HasSubstr("registers no layer"));
  EXPECT_THAT(error(Plugin("clashing_plugin")), Mentions({"relu_param", "schema"}));

  std::string bytes = ReadFile(Plugin("plain_plugin"));
  const std::string mark = "layer interface: ";
  WriteFile("old.so", bytes.replace(bytes.find(mark) + mark.size(), 5, "0.0.1"));
  EXPECT_THAT(error("old.so"), Mentions({"old.so", "built for version 0.0.1", "build it again"}));
  while (bytes.find(mark) != std::string::npos) bytes[bytes.find(mark)] = '?';
  WriteFile("unmarked.so", bytes);
  EXPECT_THAT(error("unmarked.so"), Mentions({"unmarked.so", "this version"}));
}

TEST(Plugin, ServesTheCommands) {
  const ScratchDir scratch;
  WriteFile("net.prototxt", SnakeNet());
  WriteFile("solver.prototxt", "net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 2 solver_mode: CPU");
  const Outcome without = Process("caffe check --model net.prototxt").Finish();
  EXPECT_EQ(without.status, 1);
  EXPECT_THAT(without.err, Mentions({"snake_param", "--plugin"}));

  for (const char* command :
       {"train --solver solver.prototxt", "check --model net.prototxt",
        "test --model net.prototxt --weights solver_iter_2.caffemodel --cpu",
        "time --model net.prototxt --iterations 1 --cpu", "upgrade_net_proto_text net.prototxt upgraded.prototxt"}) {
    const Outcome outcome =
        Process(Text("caffe ", command, " --plugin ", Plugin("snake"), " --plugin ", Plugin("plain_plugin"))).Finish();
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
  }
  EXPECT_THAT(ReadFile("upgraded.prototxt"), HasSubstr("snake_param {\n    frequency: 2"));
}

}  // namespace
}  // namespace framework::test
