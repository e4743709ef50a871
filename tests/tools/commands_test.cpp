// train, test and time, end to end.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>

#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"
#include "tests/support/process.hpp"
#include "tests/support/snapshots.hpp"
#include "tests/support/training.hpp"

namespace framework::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr char kTrain[] = "train --solver solver.prototxt ";
constexpr char kEndless[] = "max_iter: 2000000000 display: 500";

class Project : public ScratchDir {
 public:
  explicit Project(const char* solver_fields = "max_iter: 40") {
    WriteTrainingFiles();
    WriteFile("solver.prototxt", Text(kTrainingSolver, solver_fields));
  }
};

// Runs a command on the test's device.
Outcome Attempt(const std::string& command) {
  return RunTool(command + (CurrentDevice() == Device::kGpu ? " --gpu 0" : " --cpu"));
}

Outcome Succeed(const std::string& command) {
  Outcome outcome = Attempt(command);
  EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
  return outcome;
}

// Returns the last solver state that the log names.
std::string LastSnapshot(const std::string& log) {
  const std::size_t start = log.rfind("run_iter_");
  return start == std::string::npos ? "" : log.substr(start, log.find('\n', start) - start);
}

// Writes ten items, of which the first seven are classified correctly, and a net without parameters that reads them in
// batches of 4.
void WriteScoredItems(const char* more_layers = "") {
  Tensor scores = Filled({10, 2}, 0);
  for (int item = 0; item < 10; ++item) scores.values[2 * item + (item < 7 ? 0 : 1)] = 1;
  WriteHdf5("items.h5", {{"scores", scores}, {"label", Filled({10}, 0)}});
  WriteFile("items.txt", "items.h5\n");
  WriteFile("items.prototxt", Text(R"(
      layer { name: "data" type: "HDF5Data" top: "scores" top: "label"
              hdf5_data_param { source: "items.txt" batch_size: 4 } }
      layer { name: "accuracy" type: "Accuracy" bottom: "scores" bottom: "label" top: "accuracy" })",
                                   more_layers));
}

TEST_ON_DEVICES(TrainCommand, TrainsANetThatTestThenScores) {
  const Project project;
  const Outcome training = Succeed(Text(kTrain, "--precision bf16"));
  EXPECT_THAT(training.err, Mentions({"] Solving Small\n", "] Optimization Done.\n"}));
  EXPECT_THAT(training.err, Not(HasSubstr("\r")));
  const Outcome test = Succeed("test --model net.prototxt --weights run_iter_40.caffemodel");
  EXPECT_THAT(test.out, MatchesRegex("accuracy = 1\nloss = [0-9.e-]+\n"));
  EXPECT_THAT(test.err, ContainsRegex(R"(\] Loss: [0-9.e-]+.*\] accuracy = 1.*\] loss = [^ ]+ \(\* 1 = [^ ]+ loss\))"));
}

TEST(TrainCommand, IsTheSameUnderEitherNameAndUnplanned) {
  const Project project("max_iter: 5");
  Succeed(kTrain);
  const Tensors weights = ReadSnapshot("run_iter_5.caffemodel");
  std::filesystem::remove("run_iter_5.caffemodel");
  Succeed(Text("caffe ", kTrain));
  EXPECT_EQ(ReadSnapshot("run_iter_5.caffemodel"), weights);
  Succeed(Text(kTrain, "--unplanned"));
  EXPECT_TRUE(Agree(ReadSnapshot("run_iter_5.caffemodel"), weights, 1e-4));
}

TEST(TrainCommand, WeightsAndSnapshotFlagsReplaceTheWeightsField) {
  const Project project("max_iter: 6 snapshot: 3");
  Succeed(kTrain);
  const Tensors whole = ReadSnapshot("run_iter_6.caffemodel");
  std::filesystem::remove("run_iter_6.caffemodel");

  WriteFile("solver.prototxt", Text(kTrainingSolver, "max_iter: 6 weights: 'gone.caffemodel'"));
  EXPECT_THAT(Attempt(kTrain).err, HasSubstr("gone.caffemodel"));
  Succeed(Text(kTrain, "--snapshot run_iter_3.solverstate"));
  EXPECT_EQ(ReadSnapshot("run_iter_6.caffemodel"), whole);

  WriteFile("solver.prototxt", Text(kTrainingSolver, "max_iter: 0 weights: 'gone.caffemodel'"));
  Succeed(Text(kTrain, "--weights run_iter_3.caffemodel,run_iter_6.caffemodel"));
  EXPECT_EQ(ReadSnapshot("run_iter_0.caffemodel"), whole);
}

TEST(TrainCommand, StopsWithASnapshotOnEverySignalThatMeansStop) {
  const Project project(kEndless);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    Process process(Text(kTrain, "--cpu --sighup_effect stop"));
    process.WaitFor("Solving");
    process.Signal(signal);
    const Outcome outcome = process.Finish();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, EndsWith("] Optimization stopped early.\n"));
    EXPECT_TRUE(std::filesystem::remove(LastSnapshot(outcome.err))) << outcome.err;
  }
}

TEST(TrainCommand, SnapshotsOnHangUpAndCanIgnoreInterrupts) {
  const Project project(kEndless);
  Process process(Text(kTrain, "--cpu --sigint_effect none"));
  process.WaitFor("Solving");
  process.Signal(SIGINT);
  process.Signal(SIGHUP);
  process.WaitFor("Snapshotting solver state");
  process.WaitFor(", lr = ");
  process.Signal(SIGTERM);
  EXPECT_EQ(process.Finish().status, 0);
}

TEST(TrainCommand, SnapshotsEvenIfTheReaderOfItsLogHasGone) {
  const Project project(kEndless);
  Process process(Text(kTrain, "--cpu"));
  process.WaitFor("Solving");
  process.CloseStandardError();
  process.Signal(SIGINT);
  EXPECT_EQ(process.Finish().status, 0);
  int states = 0;
  for (const auto& entry : std::filesystem::directory_iterator("."))
    states += entry.path().extension() == ".solverstate";
  EXPECT_EQ(states, 1);
}

TEST(TrainCommand, ShowsProgressOnATerminalBelowWholeLogLines) {
  const Project project(kEndless);
  Process process(Text(kTrain, "--cpu"), {.terminal = true});
  process.WaitFor(" left");
  process.Signal(SIGINT);
  const std::string screen = process.Finish().err;
  EXPECT_THAT(screen, ContainsRegex(R"(Training \[-+\] 0% [0-9]+/2000000000, [0-9:]+ left)"));
  EXPECT_THAT(screen, Not(ContainsRegex(" left[^\r]")));
  EXPECT_THAT(screen, EndsWith("\r\x1b[K"));
}

TEST_ON_DEVICES(TestCommand, CountsEveryItemOnce) {
  const ScratchDir scratch;
  WriteScoredItems();
  const Outcome outcome = Succeed("caffe test --model items.prototxt");
  EXPECT_EQ(outcome.out, "accuracy = 0.7\n");
  EXPECT_THAT(outcome.err, Mentions({"] Batch 1, accuracy = 0.75\n", "] Batch 2, accuracy = 0\n"}));
}

TEST(TestCommand, RunsWholeBatchesWhenGivenIterations) {
  const ScratchDir scratch;
  WriteScoredItems();
  EXPECT_EQ(Succeed("test --model items.prototxt --iterations 3 --minloglevel 2").out, "accuracy = 0.75\n");
}

TEST(TestCommand, RefusesToScoreItemsTwice) {
  const ScratchDir scratch;
  WriteScoredItems(R"(
      layer { name: "zeros" type: "DummyData" top: "zeros" dummy_data_param { shape { dim: 4 } } }
      layer { name: "again" type: "Accuracy" bottom: "scores" bottom: "zeros" top: "again" })");
  const Outcome outcome = RunTool("caffe test --model items.prototxt");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, ContainsRegex("cannot take the last batch of 2 items.*\"again\".*divides 10"));
}

TEST(TestCommand, CountsTheItemsOfASecondSourceAlikeOrRefuses) {
  const ScratchDir scratch;
  const auto write = [](int batch_size) {
    WriteScoredItems(Text(R"(
        layer { name: "more" type: "HDF5Data" top: ["x", "y"] hdf5_data_param { source: "more.txt" batch_size: )",
                          batch_size, R"( } }
        layer { type: "Accuracy" bottom: ["x", "y"] top: "second" })")
                         .c_str());
  };
  WriteHdf5("more.h5", {{"x", {{5, 2}, {1, 0, 0, 1, 0, 1, 0, 1, 0, 1}}}, {"y", Filled({5}, 0)}});
  WriteFile("more.txt", "more.h5\n");
  for (const int batch_size : {2, 5}) {
    write(batch_size);
    EXPECT_EQ(Succeed("caffe test --model items.prototxt").out, "accuracy = 0.7\nsecond = 0.2\n");
  }
  write(3);
  const Outcome outcome = RunTool("caffe test --model items.prototxt");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, Mentions({"\"more\"", "5 items", "3 batches"}));
}

TEST(TestCommand, RunsFiftyBatchesOfEndlessDataInTheStateAskedFor) {
  const ScratchDir scratch;
  WriteFile("net.prototxt", R"(
      layer { name: "a" type: "DummyData" top: "a" include { phase: TEST stage: "x" stage: "y" min_level: 2 }
              dummy_data_param { shape { dim: 2 } data_filler { value: 7 } } })");
  const Outcome outcome = Succeed("test --model net.prototxt --stage x,y --level 2");
  EXPECT_EQ(outcome.out, "a = 7\na = 7\n");
  EXPECT_THAT(outcome.err, HasSubstr("Running for 50 iterations."));
}

TEST(TestCommand, FailsOnAScoreThatIsNotFinite) {
  const ScratchDir scratch;
  WriteScoredItems("layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'scores' bottom: 'label' top: 'loss' }");
  WriteHdf5("items.h5",
            {{"scores", Filled({4, 2}, std::numeric_limits<float>::infinity())}, {"label", Filled({4}, 0)}});
  const Outcome outcome = Attempt("test --model items.prototxt");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, ContainsRegex("Error: [^\n]*\"loss\" is -?nan in batch 0"));
}

TEST_ON_DEVICES(TimeCommand, ListsEveryLayerAndWhatWasFused) {
  const Project project;
  const std::string log = Succeed("caffe time --model net.prototxt --iterations 2").err;
  for (const char* layer : {"data", "conv", "norm", "scale", "relu", "drop", "dense", "loss"}) {
    for (const char* pass : {"forward", "backward"}) {
      EXPECT_THAT(log, ContainsRegex(Text(' ', layer, '\t', pass, ": [0-9.e+-]+ ms\\.")));
    }
  }
  EXPECT_THAT(
      log, Mentions({"(covers norm, scale, relu)", "relu\tforward: 0 ms. (fused into norm)", "] Average Forward pass: ",
                     "] Average Backward pass: ", "] Average Forward-Backward: ", "] Total Time: "}));
  EXPECT_THAT(log, Not(HasSubstr("accuracy\t")));
}

TEST(TimeCommand, TimesAnotherPhaseLayerByLayer) {
  const Project project;
  const std::string log = Succeed("caffe time --model net.prototxt --iterations 1 --phase TEST --unplanned").err;
  EXPECT_THAT(log, HasSubstr("accuracy\tforward: "));
  EXPECT_THAT(log, Not(HasSubstr("(covers")));
}

}  // namespace
}  // namespace framework::test
