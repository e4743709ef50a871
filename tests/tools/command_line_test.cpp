// What every command shares: flags, help, the choice of device, the log and errors.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"
#include "tests/support/training.hpp"

namespace framework::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

const ProcessOptions kNoGpu = {.environment = {"CUDA_VISIBLE_DEVICES="}};

class CommandLine : public testing::Test {
 protected:
  CommandLine() {
    WriteTrainingFiles();
    for (const char* mode : {"CPU", "GPU"}) {
      WriteFile(Text(mode, ".prototxt"), Text(kTrainingSolver, "max_iter: 1 solver_mode: ", mode));
    }
    WriteFile("solver.prototxt", Text(kTrainingSolver, "max_iter: 1"));
  }

  // Runs a command with the log silenced, checks that it exits with 1 and prints one line, and returns that line.
  static std::string Failure(const std::string& command) {
    const Outcome outcome = RunTool(command, {.environment = {"GLOG_minloglevel=3", "CUDA_VISIBLE_DEVICES="}});
    EXPECT_EQ(outcome.status, 1) << command;
    EXPECT_EQ(outcome.out, "") << command;
    EXPECT_THAT(outcome.err, MatchesRegex("Error: [^\n]+\n")) << command;
    return outcome.err;
  }

  static std::string FirstLogLine(const std::string& command, const ProcessOptions& options = kNoGpu) {
    const Outcome outcome = RunTool(command, options);
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
    return outcome.err.substr(0, outcome.err.find('\n'));
  }

 private:
  ScratchDir scratch_;
};

TEST_F(CommandLine, PrintsItsVersionAndCommands) {
  EXPECT_THAT(RunTool("caffe --version").out,
              MatchesRegex("Demitasse [0-9]+\\.[0-9]+\\.[0-9]+\n(Built with[^\n]*\n){2}"));
  EXPECT_EQ(RunTool("train -version").out, RunTool("caffe --version").out);
  EXPECT_THAT(RunTool("caffe --help").out, Mentions({"  train", "  test", "  time", "  device_query"}));
  const Outcome bare = RunTool("caffe");
  EXPECT_EQ(bare.status, 1);
  EXPECT_THAT(bare.err, HasSubstr("  train"));
}

TEST_F(CommandLine, HelpShowsOnlyTheCommandsOwnFlags) {
  const Outcome train = RunTool("caffe train --help");
  EXPECT_EQ(train.status, 0);
  EXPECT_THAT(train.out, Mentions({"Usage: caffe train", "--solver", "--sigint_effect", "--precision"}));
  EXPECT_THAT(train.out, Not(HasSubstr("--model")));
  EXPECT_THAT(RunTool("test -h").out, Mentions({"Usage: test", "--model", "--iterations"}));
  EXPECT_THAT(RunTool("test -h").out, Not(HasSubstr("--solver")));
}

TEST_F(CommandLine, TakesEverySpellingOfAFlag) {
  for (const char* command :
       {"caffe time -model net.prototxt -iterations 2 -cpu", "caffe time --model=net.prototxt -iterations=2 --cpu=true",
        "caffe --iterations 2 --nocpu time --model net.prototxt --logtostderr"}) {
    EXPECT_THAT(RunTool(command, kNoGpu).err, HasSubstr("Testing for 2 iterations.")) << command;
  }
}

TEST_F(CommandLine, ExplainsWordsThatItDoesNotKnow) {
  EXPECT_THAT(Failure("caffe trian"), HasSubstr("trian"));
  EXPECT_THAT(Failure("caffe trai"), HasSubstr("did you mean \"train\""));
  EXPECT_THAT(Failure("caffe train --solvr solver.prototxt"), Mentions({"--solvr", "did you mean \"solver\""}));
  EXPECT_THAT(Failure("train --solver solver.prototxt --backend lmdb"), Mentions({"train has no flag --backend"}));
  EXPECT_THAT(Failure("caffe train solver.prototxt"), Mentions({"\"solver.prototxt\"", "--solver FILE"}));
  EXPECT_THAT(Failure("caffe train"), HasSubstr("--solver is missing"));
  EXPECT_THAT(Failure("caffe train --solver --cpu"), HasSubstr("--solver needs a value"));
}

TEST_F(CommandLine, RefusesAFlagThatCaffeWouldHaveIgnored) {
  const Outcome outcome = RunTool("caffe time --model net.prototxt --iterations 1 --cpu --solver solver.prototxt");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("caffe time has no use for --solver"));
}

TEST_F(CommandLine, ExplainsBadValues) {
  const std::string time = "caffe time --model net.prototxt ";
  const std::string train = "train --solver solver.prototxt ";
  EXPECT_THAT(Failure(time + "--iterations many"), HasSubstr("--iterations is \"many\""));
  EXPECT_THAT(Failure(time + "--iterations 0"), HasSubstr("--iterations is 0"));
  EXPECT_THAT(Failure(time + "--phase deploy"), Mentions({"deploy", "TRAIN or TEST"}));
  EXPECT_THAT(Failure(time + "--precision fp8"), Mentions({"fp8", "bf16"}));
  EXPECT_THAT(Failure(time + "--gpu -1"), Mentions({"\"-1\"", "--cpu"}));
  EXPECT_THAT(Failure(time + "--gpu 0x"), HasSubstr("\"0x\""));
  EXPECT_THAT(Failure(time + "--gpu 0,1"), HasSubstr("2 GPUs"));
  EXPECT_THAT(Failure(time + "--gpu 0 --cpu"), Mentions({"--gpu", "--cpu"}));
  EXPECT_THAT(Failure(time + "--log_dir nowhere"), HasSubstr("nowhere"));
  EXPECT_THAT(Failure(train + "--sigint_effect halt"), Mentions({"halt", "stop, snapshot or none"}));
  EXPECT_THAT(Failure(train + "--weights a --snapshot b"), Mentions({"--weights", "--snapshot"}));
}

TEST_F(CommandLine, ExplainsBadFiles) {
  EXPECT_THAT(Failure("train --solver gone.prototxt"), HasSubstr("gone.prototxt"));
  EXPECT_THAT(Failure("train --solver net.prototxt"), HasSubstr("net.prototxt"));
  EXPECT_THAT(Failure("test --model net.prototxt --weights gone.caffemodel"), HasSubstr("gone.caffemodel"));
  EXPECT_THAT(Failure("test --model net.prototxt"), Mentions({"\"conv\"", "--weights"}));
  WriteFile("net.prototxt", ReadFile("net.prototxt") + "layer { name: 'act' type: 'Relu' }");
  EXPECT_THAT(Failure("train --solver solver.prototxt"), Mentions({"net.prototxt:16", "\"act\"", "Relu"}));
}

TEST_F(CommandLine, FirstLogLineNamesTheDeviceAndTheReason) {
  EXPECT_THAT(FirstLogLine("train --solver solver.prototxt"), HasSubstr("Using the CPU, because no GPU is usable: "));
  EXPECT_THAT(FirstLogLine("train --solver CPU.prototxt"), HasSubstr("Using the CPU, because solver_mode: CPU"));
  EXPECT_THAT(FirstLogLine("train --solver GPU.prototxt --cpu"), HasSubstr("Using the CPU, because --cpu"));
  EXPECT_THAT(FirstLogLine("caffe time --model net.prototxt"), HasSubstr("Using the CPU"));
  WriteFile("old.prototxt", Text(kTrainingSolver, "max_iter: 1 solver_type: SGD"));
  EXPECT_THAT(FirstLogLine("train --solver old.prototxt"), HasSubstr("Using the CPU"));
}

TEST_F(CommandLine, NeverFallsBackFromADeviceThatWasAskedFor) {
  EXPECT_THAT(Failure("train --solver CPU.prototxt --gpu 63"), Mentions({"GPU 63", "cannot be used: ", "--cpu"}));
  EXPECT_THAT(Failure("train --solver solver.prototxt --gpu all"), Mentions({"cannot be used: ", "--cpu"}));
  WriteFile("GPU.prototxt", ReadFile("GPU.prototxt") + " device_id: 2");
  EXPECT_THAT(Failure("train --solver GPU.prototxt"), Mentions({"GPU.prototxt:3", "solver_mode", "GPU 2", "--cpu"}));
  EXPECT_THAT(Failure("caffe device_query"), HasSubstr("cannot query GPU 0: "));
  EXPECT_FALSE(std::filesystem::exists("run_iter_1.caffemodel"));
}

TEST_F(CommandLine, ChoosesAndDescribesAGpu) {
  if (!UseGpuOrSkip()) return;
  const std::string chosen = Text("Using GPU 0 (", DescribeGpu(0).name, "), because ");
  EXPECT_THAT(FirstLogLine("train --solver solver.prototxt", {}), HasSubstr(chosen + "it is usable"));
  EXPECT_THAT(FirstLogLine("train --solver GPU.prototxt", {}), HasSubstr(chosen + "solver_mode: GPU"));
  EXPECT_THAT(FirstLogLine("train --solver CPU.prototxt --gpu 0", {}), HasSubstr(chosen + "--gpu 0"));
  EXPECT_THAT(RunTool("caffe device_query --gpu 0").out, HasSubstr(DescribeGpu(0).name));
}

TEST_F(CommandLine, SaysThatTheCpuComputesInFp32) {
  EXPECT_THAT(RunTool("train --solver solver.prototxt --cpu --precision bf16").err, HasSubstr("CPU computes in fp32"));
  WriteFile("solver.prototxt", ReadFile("solver.prototxt") + " precision: TF32");
  EXPECT_THAT(RunTool("train --solver solver.prototxt --cpu").err, HasSubstr("CPU computes in fp32"));
  EXPECT_THAT(RunTool("train --solver solver.prototxt --cpu --precision fp32").err, Not(HasSubstr("CPU computes")));
}

TEST_F(CommandLine, LogHasCaffesPrefixAndCanBeSilencedOrKept) {
  const std::string train = "train --solver solver.prototxt --cpu";
  const std::string line = "[IW][0-9]{4} [0-9:]{8}\\.[0-9]{6} +[0-9]+ [a-z_0-9]+\\.cpp:[0-9]+] [^\n]*\n";
  EXPECT_THAT(RunTool(train).err, MatchesRegex("(" + line + ")+"));
  EXPECT_EQ(RunTool(train, {.environment = {"GLOG_minloglevel=2"}}).err, "");
  std::filesystem::create_directory("logs");
  EXPECT_THAT(RunTool(train + " --log_dir logs").err, HasSubstr("Optimization Done."));
  EXPECT_THAT(ReadFile("logs/caffe.INFO"), ContainsRegex("\nI[0-9]{4} [^\n]+Optimization Done"));
}

}  // namespace
}  // namespace framework::test
